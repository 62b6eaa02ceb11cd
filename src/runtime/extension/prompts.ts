import { toJsonValue } from "../protocol/encode.js";
import { printable, shorten } from "../util/text.js";
import { type CallToApprove, redact } from "./extension.js";

const TITLE_LENGTH = 100;

/** Such as "Delete a file, destructive". It is empty for a tool with no hints. */
export function hintsForPrompt({ hints }: CallToApprove): string {
  const { title, destructive, idempotent, openWorld } = hints ?? {};
  const traits = [destructive && "destructive", idempotent && "safe to repeat", openWorld && "reaches other systems"];
  return [title && printable(shorten(title.replace(/\s+/g, " "), TITLE_LENGTH)), ...traits].filter(Boolean).join(", ");
}

/** A call's arguments as the person who approves it sees them. */
export function argumentsForPrompt({ args }: { args: unknown }): string {
  return redact(JSON.stringify(toJsonValue(args, "the input")));
}

/** The texts of a question at the terminal. */
export function terminalPrompt(call: CallToApprove): { tool: string; args: string; hints: string } {
  return { tool: call.name, args: argumentsForPrompt(call), hints: hintsForPrompt(call) };
}
