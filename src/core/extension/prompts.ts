import { inspect } from "node:util";
import { toJsonValue } from "../protocol/encode.js";
import { isPlainObject, isStructured } from "../protocol/json.js";
import { nativeOf } from "../protocol/natives.js";
import { shorten } from "../util/text.js";
import { type CallToApprove, redactData } from "./extension.js";

const TITLE_LENGTH = 100;

/** These would hide or disguise text, or end the block of code that keeps it plain. U+2800 is a blank in Braille. */
const MISLEADING = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]|`{3,}/gu;

const IN_FULL = { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Infinity, compact: true };

/** Such as "Delete a file, destructive". It is empty for a tool with no hints. */
export function hintsForPrompt({ hints }: CallToApprove): string {
  const { title, destructive, idempotent, openWorld } = hints ?? {};
  const traits = [destructive && "destructive", idempotent && "safe to repeat", openWorld && "reaches other systems"];
  return [title && spellOut(shorten(title.replace(/\s+/g, " "), TITLE_LENGTH)), ...traits].filter(Boolean).join(", ");
}

/** A call's arguments as the person who approves it sees them: all that the tool will get. */
export function argumentsForPrompt({ args, input, stdin }: Pick<CallToApprove, "args" | "input" | "stdin">): string {
  const asJson = (value: unknown): string => JSON.stringify(toJsonValue(value, "the input"));
  const json = asJson(args);
  // An instance may keep what matters in private fields, which only the input that it was made from can show.
  const shown = fitsJson(args) ? json : `${inspect(args, IN_FULL)}, made from ${asJson(input ?? args)}`;
  const fed = typeof stdin === "string" ? JSON.stringify(stdin) : stdin && "a stream, which cannot be shown";
  return spellOut(redactData(fed ? `${shown}, with stdin: ${fed}` : shown));
}

/** The texts of a question at the terminal. */
export function terminalPrompt(call: CallToApprove): { tool: string; args: string; hints: string } {
  return { tool: call.name, args: argumentsForPrompt(call), hints: hintsForPrompt(call) };
}

/** Writes misleading characters as JSON's escapes, so the arguments still say the same. */
export function spellOut(line: string): string {
  return line.replace(MISLEADING, (found) =>
    found.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}

/** Whether JSON shows all of a value. It has no form for a `RegExp`, a function, `NaN` or an instance of a class. */
function fitsJson(value: unknown, seen = new Set<unknown>()): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  if (!isStructured(value)) return typeof value !== "function" && typeof value !== "symbol";
  if (seen.has(value)) return true;
  seen.add(value);
  const fits = (member: unknown): boolean => fitsJson(member, seen);
  if (value instanceof Map) return [...value].every(([key, member]) => typeof key === "string" && fits(member));
  if (value instanceof Set || Array.isArray(value)) return [...value].every(fits);
  return isPlainObject(value) ? Object.values(value).every(fits) : nativeOf(value) !== undefined;
}
