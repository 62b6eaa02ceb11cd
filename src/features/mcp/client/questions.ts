import type { ElicitRequestFormParams, ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/client";
import { currentScope } from "../../../core/call/call.js";
import { originActivity } from "../../../core/extension/activity.js";
import type { Extension } from "../../../core/extension/extension.js";
import { reachUser } from "../../../core/person/reach.js";
import { APPROVAL_TIMEOUT_MS } from "../../../core/protocol/limits.js";
import { printable, shorten } from "../../../core/util/text.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { webUrl } from "../../../core/util/web-url.js";
import { DECLINE, Field, SKIP } from "./form-field.js";

const MESSAGE_LENGTH = 4000;
const MOST_TRIES = 3;

type Ask = (text: string, choices: string[] | undefined) => Promise<string | undefined>;

/** Puts a server's question to the person. Silence cancels it, and so does having nobody to ask. */
export async function askUser(
  extension: Extension,
  server: string,
  params: ElicitRequestParams,
  signal: AbortSignal,
): Promise<ElicitResult> {
  const ask: Ask = (text, choices) => {
    const signals = [signal, currentScope()?.cancellation.signal];
    const reach = { origin: originActivity(), timeout: APPROVAL_TIMEOUT_MS, signals };
    return reachUser(extension, { kind: "ask", text, choices, hasOwnSkip: true }, reach);
  };
  const asker = `MCP server "${server}" asks:`;
  const opening = `${asker} ${printable(shorten(params.message, MESSAGE_LENGTH))}`;
  try {
    if (params.mode !== "url") return await fillForm(params, asker, opening, ask);
    const url = webUrl(params.url);
    if (!url) return { action: "decline" };
    return await consent(`${opening}\n\nOpen this page of ${url.host}:\n${url.href}\n\nHave you finished there?`, ask);
  } catch (error) {
    if (!signal.aborted)
      extension.log.warn(`a question of MCP server "${server}" is cancelled: ${describeThrown(error)}`);
    return { action: "cancel" };
  }
}

/** A confirmation would not tell a no from silence. */
async function consent(text: string, ask: Ask): Promise<ElicitResult> {
  const answer = await ask(text, ["yes", "no"]);
  return { action: answer === undefined ? "cancel" : answer === "yes" ? "accept" : "decline" };
}

async function fillForm(
  { requestedSchema: { properties, required = [] } }: ElicitRequestFormParams,
  asker: string,
  opening: string,
  ask: Ask,
): Promise<ElicitResult> {
  const fields = Object.entries(properties).map(([key, schema]) => new Field(key, schema, required.includes(key)));
  if (fields.length === 0) {
    const result = await consent(opening, ask);
    return result.action === "accept" ? { ...result, content: {} } : result;
  }
  const content: NonNullable<ElicitResult["content"]> = {};
  for (const field of fields) {
    let lead = field === fields[0] ? `${opening}\n\n` : `${asker} `;
    for (let tries = 1; ; tries++) {
      const answer = await ask(lead + field.question, field.choices);
      if (answer === undefined) return { action: "cancel" };
      if (field.means(answer, DECLINE)) return { action: "decline" };
      const { value, problem } = field.means(answer, SKIP) ? { value: field.fallback } : field.read(answer);
      if (value !== undefined) content[field.key] = value;
      if (!problem) break;
      if (tries === MOST_TRIES) return { action: "cancel" };
      lead = `${problem}\n\n${asker} `;
    }
  }
  return { action: "accept", content };
}
