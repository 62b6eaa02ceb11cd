import { unescape as percentDecoded } from "node:querystring";
import { isLabelName, isSecretName } from "../../environment/settings.js";
import { isStructured, nestsTooDeeply, parseJson } from "../../protocol/json.js";

// Finds the secrets that stand inside a longer value, since any of them may turn up alone.

const USER_AND_PASSWORD = /:\/\/([^\s/:@]*):([^\s/]+)@/g;
/** In a query, a connection string, a cookie or a header such as `Client="Golem", Token="…"`. */
const PAIR = /(?<![\w.-])([\w.-]+)=(?:"([^"]*)"|'([^']*)'|([^\s&;,#"']+))/g;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
/** A line of a key file that is this long is a secret by itself. */
const SECRET_LINE_LENGTH = 16;
/** Words, an address, or something too short to be a key. */
const ORDINARY_TEXT = /^([a-z_ -]*|.{0,7}|\S+@\S+\.\w+|\w+:\/\/.*)$/s;

/** The passwords of the addresses in a text, and the values that it names as credentials. */
export function namedCredentialsIn(text: string): string[] {
  const passwords = [...text.matchAll(USER_AND_PASSWORD)].flatMap(([, user, password = ""]) => [
    password,
    // An HTTP client sends the two together, in Base64.
    Buffer.from(percentDecoded(`${user}:${password}`)).toString("base64"),
  ]);
  const pairs = [...text.matchAll(PAIR)].filter(
    ([, name = ""]) => isSecretName(name) || /^(pwd|appid|sig)$/i.test(name),
  );
  const values = [...passwords, ...pairs.map(([, , double, single, bare]) => double ?? single ?? bare ?? "")];
  return values.flatMap((value) => [value, percentDecoded(value)]);
}

/** The credentials in an address. Its host may look like a generated key, and is none. */
export function credentialsInAddress(url: string): string[] {
  return [...namedCredentialsIn(url), ...randomPartsIn(url.replace(/^\w+:\/\/[^/?]*/, ""))];
}

/** The parts of a text that look like generated keys. */
export function randomPartsIn(text: string): string[] {
  const isRandomRun = (run: string): boolean => /\d/.test(run) && /[a-z]/i.test(run);
  const parts = text.match(/[\w-]{16,}/g) ?? [];
  return parts.filter((part) => UUID.test(part) || part.match(/[a-z\d]{12,}/gi)?.some(isRandomRun));
}

/** The parts of a secret that are secrets by themselves. */
export function partsOfSecret(secret: string): string[] {
  const json = /^[[{]/.test(secret) && !nestsTooDeeply(secret) ? parseJson(secret) : undefined;
  if (json) return secretsInJson(json);
  const lines = secret.split(/\r?\n/).filter((line) => line.length >= SECRET_LINE_LENGTH);
  if (lines.length > 1) return lines;
  const [, afterScheme = ""] = /^(?:Bearer|Basic|Bot|Token) +(\S+)$/i.exec(secret) ?? [];
  return [...lines, afterScheme, ...namedCredentialsIn(secret), ...randomPartsIn(secret)];
}

/** A key file also holds names, such as its project's, which the model needs in results. */
function secretsInJson(value: unknown, key = ""): string[] {
  if (isStructured(value))
    return Object.entries(value).flatMap(([name, member]) => secretsInJson(member, Array.isArray(value) ? key : name));
  if (typeof value !== "string") return [];
  const isOrdinary = isLabelName(key) || ORDINARY_TEXT.test(value);
  return isSecretName(key) || !isOrdinary ? [value] : [...namedCredentialsIn(value), ...randomPartsIn(value)];
}
