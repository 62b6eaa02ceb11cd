import { escapeRegExp } from "../../util/text.js";

/** The start and the end of a part of a text. */
export type Span = [start: number, end: number];

/** A text to look for. */
export interface Needle {
  text: string;
  /** Judges a place where the text stands, and gives what to hide there. Default: just the text. */
  accept?(haystack: string, span: Span): Span | undefined;
  /** By which `remove` knows it. */
  owner?: string;
}

/** JSON within JSON within a URL is three layers of escapes. */
const LAYERS = 4;
const HEAD_LENGTH = 6;
/** Less of a secret tells little, and could be the start of anything. */
const LEAST_CUT_LENGTH = 10;
/** What follows a text that was cut short. */
const CUT = /…|\.\.\.|\n\[(?:shortened|truncated)/y;

const ESCAPE = new RegExp(
  [
    // `inspect` breaks a long string after each newline, as `'one\n' + 'two'`.
    String.raw`\\n['"\x60] \+\s{1,80}['"\x60]`,
    String.raw`\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|[bfnrt_\W])`,
    String.raw`%[\da-fA-F]{2}`,
    String.raw`&(?:amp|lt|gt|quot|apos|#\d{2,4}|#x[\da-fA-F]{2,4});`,
    // Base64 is often wrapped into lines.
    String.raw`\r?\n(?<=[\w+/]{64}\r?\n)`,
  ].join("|"),
  "g",
);
const MAY_HAVE_ESCAPE = /[\\%&\n]/;
const LETTERS: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

/**
 * Finds any of many texts, however they are escaped. It undoes the escapes one layer at a time and looks for plain text
 * in each layer, so no pattern can backtrack, and the time is in step with the haystack.
 */
export class Search {
  readonly #byFirstCharacter = new Map<string, Needle[]>();
  #anyHead: RegExp | undefined;
  #shortest = Infinity;

  add(needle: Needle): void {
    // What looks like an escape in the needle itself is undone in the haystack too.
    for (let { text } = needle, layer = 0; layer <= LAYERS; layer++) {
      const others = this.#byFirstCharacter.get(text.charAt(0)) ?? [];
      this.#byFirstCharacter.set(text.charAt(0), [...others, { ...needle, text }]);
      this.#shortest = Math.min(this.#shortest, text.length, LEAST_CUT_LENGTH);
      const plain = text.replace(ESCAPE, unescaped);
      if (plain === text) break;
      text = plain;
    }
    this.#anyHead = undefined;
  }

  remove(owner: string): void {
    for (const [character, needles] of this.#byFirstCharacter)
      this.#byFirstCharacter.set(
        character,
        needles.filter((needle) => needle.owner !== owner),
      );
    this.#anyHead = undefined;
  }

  /** The places of the needles, in order and without overlaps. */
  find(haystack: string, layer = 0): Span[] {
    if (haystack.length < this.#shortest) return [];
    const found = this.#findPlain(haystack);
    // Most results have no escape, and every call pays for this.
    if (layer === LAYERS || !MAY_HAVE_ESCAPE.test(haystack)) return found.length > 1 ? merged(found) : found;
    const plain = haystack.replace(ESCAPE, unescaped);
    const deeper = plain === haystack ? [] : this.find(plain, layer + 1);
    return merged(deeper.length > 0 ? [...found, ...spansBeforeUnescaping(haystack, deeper)] : found);
  }

  #findPlain(haystack: string): Span[] {
    this.#anyHead ??= headsOf([...this.#byFirstCharacter.values()].flat());
    const heads = this.#anyHead;
    const spans: Span[] = [];
    heads.lastIndex = 0;
    for (let head = heads.exec(haystack); head; head = heads.exec(haystack)) {
      const start = head.index;
      let next = start + 1;
      for (const { text, accept } of this.#byFirstCharacter.get(haystack.charAt(start)) ?? []) {
        const end = endOfMatch(haystack, start, text);
        const span = end && (accept ? accept(haystack, [start, end]) : ([start, end] as Span));
        if (!span) continue;
        spans.push(span);
        next = Math.max(next, span[1]);
      }
      heads.lastIndex = next;
    }
    return spans;
  }
}

function headsOf(needles: Needle[]): RegExp {
  return new RegExp([...new Set(needles.map(({ text }) => escapeRegExp(text.slice(0, HEAD_LENGTH))))].join("|"), "g");
}

/** Where the needle ends, also if the haystack was cut short within it. */
function endOfMatch(haystack: string, start: number, needle: string): number | undefined {
  let length = 0;
  while (length < needle.length && haystack.charCodeAt(start + length) === needle.charCodeAt(length)) length++;
  CUT.lastIndex = start + length;
  return length === needle.length || (length >= LEAST_CUT_LENGTH && CUT.test(haystack)) ? start + length : undefined;
}

/** A percent escape gives one byte, so a needle that is not ASCII must also be added as its bytes. */
function unescaped(sequence: string): string {
  const [mark, kind = ""] = sequence;
  if (mark === "%") return String.fromCharCode(Number.parseInt(sequence.slice(1), 16));
  if (mark === "&") return ENTITIES[sequence.slice(1, -1)] ?? String.fromCharCode(Number(`0${sequence.slice(2, -1)}`));
  if (mark !== "\\") return "";
  if (kind === "u" || kind === "x") return String.fromCharCode(Number.parseInt(sequence.slice(2), 16));
  return LETTERS[kind] ?? kind;
}

/** Where spans of the unescaped text, which are in order, lie in the text itself. */
function spansBeforeUnescaping(text: string, spans: Span[]): Span[] {
  const escapes = text.matchAll(ESCAPE);
  let next = escapes.next().value;
  let shift = 0;
  function place(index: number): number {
    for (; next && next.index - shift < index; next = escapes.next().value)
      shift += next[0].length - unescaped(next[0]).length;
    return index + shift;
  }
  return spans.map(([start, end]) => [place(start), place(end)]);
}

function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else result.push([start, end]);
  }
  return result;
}
