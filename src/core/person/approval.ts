import type { CallInfo } from "../extension/events.js";
import { type CallToApprove, runningExtension } from "../extension/extension.js";
import { argumentsForPrompt, hintsForPrompt, spellOut } from "../extension/prompts.js";
import { APPROVAL_ARGUMENTS_LENGTH, LONGEST_TIMER_MS } from "../protocol/limits.js";
import { reachUser } from "./reach.js";
import { NobodyThere } from "./routes.js";

/** The tools for which the owner answered "always". */
const allowedByOwner = new Set<string>();

/**
 * Asks in the MCP client that made the call, at the terminal, or else in the owner's chat. Gives the reason for a denial,
 * or nothing if it was approved.
 */
export async function askOwner(call: CallInfo, asked: CallToApprove): Promise<string | undefined> {
  const client = runningExtension.clientOf?.(call);
  const alwaysAllowed = client ? client.alwaysAllowed : allowedByOwner;
  if (alwaysAllowed?.has(asked.name)) return undefined;
  if (client?.whyUnreachable) return `it needs approval, and there is nobody to ask: ${client.whyUnreachable}`;
  const atTerminal = await runningExtension.askTerminal?.(asked, call);
  if (atTerminal !== undefined) return atTerminal ? undefined : "approval was refused";

  const args = argumentsForPrompt(asked);
  if (args.length > APPROVAL_ARGUMENTS_LENGTH)
    return `it needs approval, and arguments of over ${APPROVAL_ARGUMENTS_LENGTH} characters cannot be shown in a ${client ? "form" : "chat"}`;
  const hints = hintsForPrompt(asked);
  const tool = hints ? `${asked.name} (${hints})` : asked.name;
  const facts = [`Extension: ${spellOut(runningExtension.name ?? "unknown")}`, `Tool: ${tool}`, `Arguments: ${args}`];
  const text = ["Allow this call?", "```", ...facts, "```"].join("\n");
  let answer: string | undefined;
  try {
    // The signal carries the time limit.
    answer = await reachUser(
      { kind: "approve", text, subject: `${asked.name} ${args}` },
      { origin: { finished: false, call }, timeout: LONGEST_TIMER_MS, signals: [asked.signal] },
    );
  } catch (error) {
    if (error instanceof NobodyThere) return "it needs approval, and there is nobody to ask";
    throw error;
  }
  if (answer === "always") alwaysAllowed?.add(asked.name);
  if (answer === undefined) return "it needs approval, and no answer came";
  return answer === "yes" || answer === "always" ? undefined : "approval was refused";
}
