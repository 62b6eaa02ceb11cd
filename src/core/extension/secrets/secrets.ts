import {
  type Environment,
  isLabelName,
  isSecretName,
  isSecretVariable,
  type Settings,
} from "../../environment/settings.js";
import { isObject } from "../../protocol/json.js";
import { credentialsInAddress, namedCredentialsIn, partsOfSecret, randomPartsIn } from "./credentials.js";
import { type Needle, Search, type Span } from "./search.js";

const HIDDEN = "[secret]";
/** A password such as `postgres` or `1234`, which data may hold by chance. */
const PLAIN_WORD = /^(.{1,5}|\p{L}\p{Ll}{1,11}|\p{Lu}{1,12})$/u;
/** Such a secret could be part of a longer number or name, so it is hidden only where it stands alone. */
const SHORT_AND_SIMPLE = /^(\d{1,11}|[a-z-]{1,11})$/;
/** The Base64 of a shorter secret could be part of anything. */
const LEAST_ENCODED_LENGTH = 6;
/** To hide a value as short as `1` or `true` on a guess would only garble the log. */
const LEAST_GUESSED_LENGTH = 8;
const MOST_TOKENS = 200;
const BEFORE_CREDENTIAL = /(password|passwd|passcode|pwd|secret|token|key|(?<![a-z])pin)["']? ?[=:] ?["']?$/i;

/**
 * The one list of an extension's secrets, and the one way to hide them. A log line or an error loses every secret. Data,
 * such as a result, keeps a secret that is a plain word, except where it stands as a credential.
 */
export class Secrets {
  onAdd: ((secret: string) => void) | undefined;
  /** Each with the token that it is or is a part of, if any. */
  readonly #values = new Map<string, string | undefined>();
  /** The one that was used longest ago comes first. */
  readonly #tokens = new Set<string>();
  /** The values of the settings that are declared not to be secret. */
  readonly #public = new Set<string>();
  readonly #inLogs = new Search();
  readonly #inData = new Search();

  get values(): Iterable<string> {
    return this.#values.keys();
  }

  add(value: string | undefined): void {
    this.#add(value, undefined);
  }

  /** Adds a token that will be replaced. Only the latest are kept, or months of refreshes would slow every result. */
  addToken(token: string | undefined): void {
    if (!token) return;
    this.#tokens.delete(token);
    this.#tokens.add(token);
    this.#add(token, token);
    const [oldest = ""] = this.#tokens;
    if (this.#tokens.size <= MOST_TOKENS) return;
    this.#tokens.delete(oldest);
    for (const [secret, owner] of this.#values) if (owner === oldest) this.#values.delete(secret);
    for (const search of [this.#inLogs, this.#inData]) search.remove(oldest);
  }

  #add(value: string | undefined, owner: string | undefined): void {
    const secret = value?.trim();
    if (!secret || this.#values.has(secret)) return;
    this.#values.set(secret, owner);
    if (PLAIN_WORD.test(secret)) this.#searchFor(secret, owner, asWord, asCredential);
    else if (SHORT_AND_SIMPLE.test(secret)) this.#searchFor(secret, owner, standingAlone, standingAlone);
    else this.#searchFor(secret, owner);
    for (const text of base64Of(secret)) this.#addNeedle({ text, accept: wholeBase64, owner });
    this.onAdd?.(secret);
    this.#addParts(partsOfSecret(secret), owner);
  }

  /** Adds the secret variables, and the passwords inside the others. */
  addEnvironment(environment: Environment, declared: Settings = {}): void {
    for (const [name, { secret }] of Object.entries(declared))
      if (secret === false) this.#public.add(environment[name]?.trim() ?? "");
    for (const [name, value = ""] of Object.entries(environment)) {
      const isLongEnough = declared[name]?.secret || name === "GOLEM_TOKEN" || value.length >= LEAST_GUESSED_LENGTH;
      if (isLongEnough && isSecretVariable(name, value, declared)) this.add(value);
      else if (value.includes("=") || value.includes("@")) this.#addParts(namedCredentialsIn(value));
    }
  }

  /** Adds the credentials in the address and the headers that a service is called with, whatever they are named. */
  addRequest(url = "", headers: Record<string, string> = {}): void {
    this.#addParts(credentialsInAddress(url));
    for (const [name, value] of Object.entries(headers)) {
      if (isSecretName(name)) this.#addParts([value]);
      else if (!isLabelName(name)) this.#addParts([...namedCredentialsIn(value), ...randomPartsIn(value)]);
    }
  }

  /** Adds a setting that nobody has described. It may be a time zone, so data keeps it unless it looks like a key. */
  addUndeclared(name: string, value: string): void {
    if (value.length < LEAST_GUESSED_LENGTH) return;
    this.#searchFor(value, undefined, asWord, asCredential);
    if (!isLabelName(name)) this.#addParts(randomPartsIn(value));
  }

  /** Hides the secrets in a log line, an error or printed output. */
  redact(text: string): string {
    return without(text, this.#inLogs.find(text));
  }

  /** Hides the secrets in a result, in arguments, or in a message for the person. `markOf` gives what stands for each. */
  redactData(text: string, markOf?: (hidden: string) => string): string {
    return without(text, this.#inData.find(text), markOf);
  }

  /** As `redactData`, for each string, number and key of a JSON value. */
  redactJson(json: unknown): unknown {
    const hide = (value: unknown): unknown => {
      if (typeof value === "string") return this.redactData(value);
      if (typeof value === "number") return this.redactData(String(value)) === String(value) ? value : HIDDEN;
      if (Array.isArray(value)) return value.map(hide);
      if (!isObject(value)) return value;
      return Object.fromEntries(Object.entries(value).map(([key, member]) => [this.redactData(key), hide(member)]));
    };
    return this.#inData.find(JSON.stringify(json) ?? "").length > 0 ? hide(json) : json;
  }

  /** As `redactData`, or as `redact` for a log. Binary data stays as it is, since a change would ruin it. */
  redactBytes(bytes: Buffer, { isLog = false } = {}): Buffer {
    if (!isLog && bytes.includes(0)) return bytes;
    // Each byte becomes one character, so that the rest comes back unchanged in any encoding.
    const text = bytes.toString("latin1");
    const shown = isLog ? this.redact(text) : this.redactData(text);
    return shown === text ? bytes : Buffer.from(shown, "latin1");
  }

  /** How many of the last bytes may be the start of a secret that the next write completes. */
  unfinishedLength(bytes: Buffer): number {
    // Each line of a secret is on the list by itself.
    if (bytes.at(-1) === 0x0a) return 0;
    let longest = 0;
    for (const value of this.values) {
      const secret = Buffer.from(value);
      const from = Math.max(bytes.length - secret.length + 1, 0);
      let start = bytes.indexOf(secret[0] as number, from);
      while (start !== -1 && secret.compare(bytes, start, bytes.length, 0, bytes.length - start) !== 0)
        start = bytes.indexOf(secret[0] as number, start + 1);
      if (start !== -1) longest = Math.max(longest, bytes.length - start);
    }
    return longest;
  }

  #addParts(parts: string[], owner?: string): void {
    for (const part of parts) if (!this.#public.has(part)) this.#add(part, owner);
  }

  #searchFor(value: string, owner?: string, inLogs?: Needle["accept"], inData?: Needle["accept"]): void {
    const spellings = [value, Buffer.from(value).toString("latin1")].flatMap((one) => [one, one.replaceAll(" ", "+")]);
    for (const text of new Set(spellings)) {
      this.#inLogs.add({ text, accept: inLogs, owner });
      this.#inData.add({ text, accept: inData, owner });
    }
  }

  #addNeedle(needle: Needle): void {
    this.#inLogs.add(needle);
    this.#inData.add(needle);
  }
}

function without(text: string, spans: Span[], markOf: (hidden: string) => string = () => HIDDEN): string {
  if (spans.length === 0) return text;
  const parts = spans.map(
    ([start, end], index) => text.slice(spans[index - 1]?.[1] ?? 0, start) + markOf(text.slice(start, end)),
  );
  return parts.join("") + text.slice(spans.at(-1)?.[1]);
}

function standingAlone(text: string, span: Span, neighbour = /[A-Za-z\d]/): Span | undefined {
  return neighbour.test(text.charAt(span[0] - 1) + text.charAt(span[1])) ? undefined : span;
}

/** Not within a name such as `postgres_query`, nor within the mark of a secret that is hidden already. */
function asWord(text: string, span: Span): Span | undefined {
  return text.startsWith(HIDDEN, span[0] - 1) ? undefined : standingAlone(text, span, /[\w-]/);
}

/** As in `password=postgres`, or `:postgres@` in an address. */
function asCredential(text: string, span: Span): Span | undefined {
  const before = text.slice(Math.max(span[0] - 16, 0), span[0]);
  const isCredential = BEFORE_CREDENTIAL.test(before) || (before.endsWith(":") && text[span[1]] === "@");
  return isCredential ? asWord(text, span) : undefined;
}

/** The characters at a secret's two ends hold some of its bits, so the whole run of Base64 is hidden. */
function wholeBase64(text: string, [start, end]: Span): Span {
  const isDigit = (index: number): boolean => /[\w+/-]/.test(text.charAt(index));
  while (isDigit(start - 1)) start--;
  // In JSON, the run may follow the `n` of a line break.
  if (text[start - 1] === "\\") start += text[start] === "u" ? 5 : 1;
  while (isDigit(end)) end++;
  return [start, end + (text.startsWith("==", end) ? 2 : Number(text[end] === "="))];
}

/** A secret may begin at any of three bytes of a group, as it does after the user's name in a Basic header. */
function base64Of(secret: string): Set<string> {
  const offsets = secret.length < LEAST_ENCODED_LENGTH ? [] : [0, 1, 2];
  const spellings = offsets.flatMap((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(secret)]);
    const own = [Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3)];
    return [bytes.toString("base64").slice(...own), bytes.toString("base64url").slice(...own)];
  });
  return new Set(spellings);
}
