import { Digits, jsonOf } from "../../core/protocol/digits.js";
import { isPlainObject, isStructured } from "../../core/protocol/json.js";
import type { Style } from "./operations.js";

type Encode = (text: string) => string;

/** A key as it is, and a value that is ready for a URL. */
export type Pair = [key: string, encoded: string];

const DELIMITERS: Record<string, string> = { spaceDelimited: " ", pipeDelimited: "|", tabDelimited: "\t" };

/** Not `encodeURIComponent`, which throws on half a surrogate pair. */
export function encode(text: string): string {
  return new URLSearchParams({ text }).toString().slice("text=".length).replaceAll("+", "%20");
}

/** For `allowReserved`. What would end a value or start another stays escaped, as OpenAPI asks. */
function encodeUnlessReserved(text: string): string {
  return encode(text).replace(/%(2[14789CF]|3[ABF]|40)|%25(?=[\da-fA-F]{2})/g, decodeURIComponent);
}

function isCompound(value: unknown): value is object {
  return isStructured(value) && !(value instanceof Digits);
}

export function textOf(value: unknown): string {
  return isCompound(value) ? jsonOf(value) : String(value ?? "");
}

function piecesOf(value: unknown, explode: boolean, escaped: Encode): string[] {
  if (!isPlainObject(value)) return (Array.isArray(value) ? value : [value]).map((item) => escaped(textOf(item)));
  return Object.entries(value).map(([key, member]) => escaped(key) + (explode ? "=" : ",") + escaped(textOf(member)));
}

/** For a path or a header. */
export function inSimpleStyle(name: string, value: unknown, { style, explode }: Style, escaped: Encode): string {
  const pieces = piecesOf(value, explode, escaped);
  if (style === "label") return `.${pieces.join(explode ? "." : ",")}`;
  if (style !== "matrix") return pieces.join(delimiterOf(style, escaped));
  if (explode && isPlainObject(value)) return `;${pieces.join(";")}`;
  return (explode ? pieces : [pieces.join(",")]).map((piece) => `;${escaped(name)}${piece && `=${piece}`}`).join("");
}

function delimiterOf(style: string, escaped: Encode): string {
  return escaped(DELIMITERS[style] ?? "") || ",";
}

/** For a query, a cookie or a form. */
export function inFormStyle(name: string, value: unknown, given: Style): Pair[] {
  const { style, explode, allowReserved } = given;
  const encoded = (piece: unknown): string => (allowReserved ? encodeUnlessReserved : encode)(textOf(piece));
  if (value === null || value === undefined) return [];
  if (!isCompound(value)) return [[name, encoded(value)]];
  const members = Object.entries(value);
  if (style === "deepObject") return members.flatMap(([key, member]) => inFormStyle(`${name}[${key}]`, member, given));
  if (explode) {
    return members.flatMap(([key, member]) =>
      (Array.isArray(member) && isPlainObject(value) ? member : [member]).map(
        (item): Pair => [isPlainObject(value) ? key : name, encoded(item)],
      ),
    );
  }
  const pieces = (isPlainObject(value) ? members.flat() : Object.values(value)).map(encoded);
  return pieces.length > 0 ? [[name, pieces.join(delimiterOf(style, encode))]] : [];
}

export function joinPairs(pairs: Pair[], separator: string): string {
  return pairs.map(([key, encoded]) => `${encode(key)}=${encoded}`).join(separator);
}
