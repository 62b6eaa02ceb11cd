import { asksConsent, choicesOf, isNumbered, readAnswer } from "../../core/protocol/user.js";
import { escapeMarkdown } from "./markdown.js";
import type { Asked } from "./store.js";

// How an answer is typed in a chat.

const CODE_FIRST = /^#(\d{4})\b[\s:,]*(.*)$/s;
const CODE_LAST = /#(\d{4})[.!]?$/;
/** After yes, no or always, four digits can only be a code. */
const CODE_WITHOUT_SIGN = /^(yes|no|always)\s+(\d{4})[.!]?$/i;

/** Ends a question that takes any text, with no answer. */
export function isSkip(asked: Asked, text: string): boolean {
  return !choicesOf(asked) && !asked.hasOwnSkip && saysSkip(text);
}

export function saysSkip(text: string): boolean {
  return /^skip[.!]?$/i.test(text.trim());
}

export function codeOf({ id }: Asked): string {
  return id.slice(0, 4);
}

export function givesConsent(text: string): boolean {
  return (readAnswer({ kind: "approve" }, text) ?? "no") !== "no";
}

/** The code may come after the answer or before it. */
export function splitCode(typed: string): { code?: string; rest: string } {
  const text = typed.trim().replace(CODE_WITHOUT_SIGN, "$1 #$2");
  const last = CODE_LAST.exec(text);
  if (last) return { code: last[1], rest: text.slice(0, last.index) };
  const [, code, rest = text] = CODE_FIRST.exec(text) ?? [];
  return { code, rest };
}

/** Not every service has buttons. */
export function howToAnswer(asked: Asked, needsCode: boolean): string {
  const choices = choicesOf(asked);
  const code = `#${codeOf(asked)}`;
  if (asksConsent(asked)) return `Answer with one of: ${choices?.map((choice) => `${choice} ${code}`).join(", ")}`;
  const list = choices?.map((choice, index) => {
    return `${isNumbered(choices) ? `${index + 1}.` : "-"} ${escapeMarkdown(choice.replace(/\s+/g, " "))}`;
  });
  const skip = !asked.hasOwnSkip && `To leave this unanswered, write: skip${needsCode ? ` ${code}` : ""}`;
  return [list?.join("\n") ?? skip, needsCode && `End your answer with ${code}.`].filter(Boolean).join("\n\n");
}

/**
 * Whether a quote has a question's code, or is of its text or a part of that. A service gives the text back with other
 * markup, so only the letters and digits that it shows count.
 */
export function isQuoteOf(asked: Asked, shown: string, quote: string): boolean {
  const [whole = "", part = ""] = [shown, quote].map((text) => text.replace(/\]\([^\s()]*\)|[^\p{L}\p{N}]/gu, ""));
  return quote.includes(`#${codeOf(asked)}`) || (part !== "" && whole.includes(part));
}
