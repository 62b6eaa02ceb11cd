import { processWide } from "./process-wide.js";

/** A shorter value is hidden only where it stands alone, or it would eat pieces of ordinary words. */
const DISTINCTIVE_LENGTH = 6;

const secrets = processWide<{ spellings: string[]; pattern?: RegExp }>("secrets", () => ({ spellings: [] }));

export function keepSecret(value: string | undefined): void {
  const secret = value?.trim();
  if (!secret) return;
  // A secret reaches an error as it is, inside a URL, or inside JSON; `inspect` prints a long one line by line.
  const lines = secret.split(/\r?\n/).filter((line) => line.length >= 16);
  const inQuery = new URLSearchParams({ s: secret }).toString().slice(2);
  const inJson = JSON.stringify(secret).slice(1, -1);
  secrets.spellings.push(secret, encodeURIComponent(secret), encodeURI(secret), inQuery, inJson, ...lines);
  secrets.pattern = undefined;
}

export function redact(text: string): string {
  if (secrets.spellings.length === 0) return text;
  secrets.pattern ??= patternOf(secrets.spellings);
  return text.replace(secrets.pattern, "[secret]");
}

function patternOf(spellings: string[]): RegExp {
  const alternatives = [...new Set(spellings)]
    .sort((a, b) => b.length - a.length)
    .map((spelling) => {
      const literal = spelling.replace(/\W/g, "\\$&");
      return spelling.length >= DISTINCTIVE_LENGTH ? literal : `(?<![A-Za-z0-9])${literal}(?![A-Za-z0-9])`;
    });
  return new RegExp(alternatives.join("|"), "g");
}
