/** A shorter value is hidden only where it stands alone, or it would eat pieces of ordinary words. */
const DISTINCTIVE_LENGTH = 6;
/** A line of a key file that is this long is a secret by itself. */
const SECRET_LINE_LENGTH = 16;

/** `inspect` breaks a long string after each newline, as `'one\n' + 'two'`. */
const OTHER_FORMS: Record<string, string> = {
  "\n": "\\\\{1,4}n(?:['\"`] \\+\\s+['\"`])?",
  "\r": "\\\\{1,4}r",
  "\t": "\\\\{1,4}t",
  " ": "\\+",
};

/** The values that no message of ours may show, in any spelling. */
export class Secrets {
  readonly values: string[] = [];
  pattern: RegExp | undefined;
  onAdd: ((secret: string) => void) | undefined;

  add(value: string | undefined): void {
    const secret = value?.trim();
    if (!secret || this.values.includes(secret)) return;
    this.values.push(secret, ...secret.split(/\r?\n/).filter((line) => line.length >= SECRET_LINE_LENGTH));
    this.pattern = undefined;
    this.onAdd?.(secret);
  }

  redact(text: string): string {
    if (this.values.length === 0) return text;
    this.pattern ??= patternOf(this.values);
    return text.replace(this.pattern, "[secret]");
  }
}

function patternOf(values: string[]): RegExp {
  const alternatives = [...new Set(values)]
    .sort((a, b) => b.length - a.length)
    .map((value) => {
      const spelt = value.replace(/[^A-Za-z0-9]/gu, formsOf);
      return value.length >= DISTINCTIVE_LENGTH ? spelt : `(?<![A-Za-z0-9])${spelt}(?![A-Za-z0-9])`;
    });
  return new RegExp(alternatives.join("|"), "g");
}

/** Each part of a URL and each kind of quoting escapes its own set of characters, so any may be escaped or not. */
function formsOf(character: string): string {
  const hex = Buffer.from(character).toString("hex");
  const inUrl = hex.replace(/../g, "%$&").replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
  const quoted = `\\\\{0,3}${character.replace(/\W/g, "\\$&")}`;
  return `(?:${[inUrl, quoted, OTHER_FORMS[character]].filter(Boolean).join("|")})`;
}
