import { isPlainObject, type JsonObject, setOwn } from "./json.js";
import { BIGINT_DIGITS, URL_AUTHORITY_LENGTH } from "./limits.js";

/** Marks a schema whose JSON stands for a JavaScript value that JSON lacks. The model never sees it. */
export const NATIVE = "x-native";

export type Native = "Date" | "URL" | "bigint" | "Set" | "Map" | "bytes";

export const NATIVE_SCHEMAS = {
  Date: { type: "string", format: "date-time", [NATIVE]: "Date" },
  URL: { type: "string", format: "uri", [NATIVE]: "URL" },
  bigint: { type: "string", pattern: "^-?[0-9]+$", [NATIVE]: "bigint" },
} as const;

/** Where in a JSON value each native one stood, inner ones first. */
export type NativePlaces = [path: (string | number)[], native: Native][];

export function nativeOf(value: unknown): Native | undefined {
  if (typeof value === "bigint") return "bigint";
  if (typeof value !== "object" || value === null) return undefined;
  if (value instanceof Date) return "Date";
  if (value instanceof Set) return "Set";
  if (value instanceof Map) return "Map";
  if (value instanceof URL) return "URL";
  return value instanceof Uint8Array ? "bytes" : undefined;
}

/** One level only: the members of a Set or Map stay as they are. */
export function fromNative(native: Native, value: unknown): unknown {
  if (native === "Date") return (value as Date).toJSON();
  if (native === "Set") return [...(value as Set<unknown>)];
  if (native === "bytes") return Buffer.from(value as Uint8Array).toString("base64");
  if (native !== "Map") return String(value);
  return Object.fromEntries([...(value as Map<unknown, unknown>)].map(([key, member]) => [String(key), member]));
}

/** `undefined` when the JSON does not stand for such a value. */
export function toNative(native: Native, json: unknown): unknown {
  if (native === "Set") return Array.isArray(json) ? new Set(json) : undefined;
  if (native === "Map") return isPlainObject(json) ? new Map(Object.entries(json)) : undefined;
  if (typeof json !== "string") return undefined;
  if (native === "Date") return Number.isNaN(Date.parse(json)) ? undefined : new Date(json);
  if (native === "URL") return isUrl(json) ? new URL(json) : undefined;
  if (native === "bigint") return json.length <= BIGINT_DIGITS && /^-?\d+$/.test(json) ? BigInt(json) : undefined;
  return Buffer.from(json, "base64");
}

/** The parser takes quadratic time on a host that is not ASCII, so an absurdly long one is refused first. */
export function isUrl(text: string): boolean {
  // Once it has run some thousand times, `URL.canParse` of Node 20 refuses a host such as "bücher.example".
  return !hasLongAuthority(text) && URL.parse(text) !== null;
}

export function hasLongAuthority(text: string): boolean {
  const [, authority = ""] = /^[^:]*:[\s\\/]*([^\\/?#]*)/.exec(text) ?? [];
  return authority.length > URL_AUTHORITY_LENGTH && !/^(data|mailto):/i.test(text);
}

export function restoreNatives(json: unknown, places: NativePlaces = []): unknown {
  const root: JsonObject = { json };
  for (const [path, native] of places) {
    const keys = ["json", ...path].map(String);
    const last = keys.pop() as string;
    const holder = keys.reduce<unknown>(ownMember, root);
    const value = toNative(native, ownMember(holder, last));
    if (value !== undefined) setOwn(holder as JsonObject, last, value);
  }
  return root.json;
}

export function ownMember(holder: unknown, key: string): unknown {
  const isOwn = typeof holder === "object" && holder !== null && Object.hasOwn(holder, key);
  return isOwn ? (holder as JsonObject)[key] : undefined;
}

/** Of JSON and native values, at any depth. An instance of another class cannot be copied, and stays itself. */
export function deepCopy<Value>(value: Value, copies = new Map<unknown, unknown>()): Value {
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value) as Value;
  const copyOf = (member: unknown): unknown => deepCopy(member, copies);
  if (value instanceof Date) return new Date(value) as Value;
  if (value instanceof URL) return new URL(value) as Value;
  if (value instanceof Uint8Array) return Uint8Array.prototype.slice.call(value) as Value;
  if (value instanceof Set) return new Set([...value].map(copyOf)) as Value;
  if (value instanceof Map) return new Map([...value].map(([key, member]) => [key, copyOf(member)])) as Value;
  if (!Array.isArray(value) && !isPlainObject(value)) return value;
  const copy = (Array.isArray(value) ? [] : {}) as JsonObject;
  copies.set(value, copy);
  for (const [key, member] of Object.entries(value)) setOwn(copy, key, copyOf(member));
  return copy as Value;
}
