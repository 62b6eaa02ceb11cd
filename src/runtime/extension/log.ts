import { inspect } from "node:util";
import { redact } from "./secrets.js";

const CONTROL_CHARACTER = /(?![\n\t]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out the characters that would act on a terminal. */
export function printable(text: string): string {
  return text.replace(CONTROL_CHARACTER, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function log(message: string): void {
  // A closed standard error must not take the extension down with it.
  if (process.stderr.listenerCount("error") === 0) process.stderr.on("error", () => {});
  process.stderr.write(`${printable(redact(message))}\n`);
}

export function warn(message: string): void {
  log(`warning: ${message}`);
}

export function logThrown(heading: string, thrown: unknown): void {
  // A string that `inspect` shortened could end halfway through a secret, which would then go unrecognised.
  log(`${heading}: ${inspect(thrown, { maxStringLength: null })}`);
}
