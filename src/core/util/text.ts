const CONTROL_CHARACTER = /(?![\n\t]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out the characters that would act on a terminal. */
export function printable(text: string): string {
  return text.replace(CONTROL_CHARACTER, unicodeEscapes);
}

/** Each code unit as JSON may write it, such as `\u200b`. */
export function unicodeEscapes(text: string): string {
  return text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The start of a long text, without half a character at its end. */
export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/\p{Surrogate}$/u, "")}…` : text;
}

/** A regular expression's source that matches just this text. */
export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** Such as "a, b and c". */
export function listed(names: string[]): string {
  return new Intl.ListFormat("en-GB").format(names);
}

/** In lower case, also from `camelCase`, `snake_case` and `kebab-case`. */
export function wordsOf(text: string): string[] {
  return (
    text
      .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
  );
}

/** Such as "1 tool" or "1,200 tools". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
