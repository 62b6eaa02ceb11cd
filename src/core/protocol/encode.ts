import { Digits } from "./digits.js";
import { ToolError } from "./errors.js";
import { isPlainObject, isStructured, type JsonObject, setOwn } from "./json.js";
import { CALLBACK_BODY_BYTES } from "./limits.js";
import { fromNative, type Native, type NativePlaces, nativeOf } from "./natives.js";

export interface Encoded {
  /** A copy that `JSON.stringify` writes without loss or failure. */
  json: unknown;
  /** The budget ran out, so `json` is only the start of the value. */
  isCut: boolean;
  /** The parts whose content is not in their properties, such as promises, and so is missing from `json`. */
  unread: Unread[];
}

export type Unread = [part: object, path: (string | number)[]];

/**
 * Copies a value until its JSON text would pass `budget` characters. A few objects that refer to each other can stand
 * for more text than memory holds, so the budget is what ends the work. `places` gets where each native value stood.
 * `contents` has what to write in place of parts that were unread before.
 */
export function encodeWithin(
  root: unknown,
  budget: number,
  places?: NativePlaces,
  contents?: Map<object, unknown>,
): Encoded {
  const unread: Unread[] = [];
  const ancestors = new Set<unknown>();
  const path: (string | number)[] = [];
  let room = budget;

  function convert(value: unknown): unknown {
    if (typeof value === "function" || typeof value === "symbol") return undefined;
    if (value === null || (typeof value !== "object" && typeof value !== "bigint")) return counted(value);
    if (value instanceof Digits) return counted(value);
    if (ancestors.has(value)) return counted("[Circular]");
    const isRead = contents?.has(value as object);
    const native = isRead ? undefined : nativeOf(value);
    if (!isRead && hidesContent(value, native)) unread.push([value as object, [...path]]);
    ancestors.add(value);
    const json = isRead
      ? convert(contents?.get(value as object))
      : convertMembers(native ? fromNative(native, value) : ownJson(value));
    ancestors.delete(value);
    if (native && places) {
      places.push([[...path], native]);
      room -= path.length;
    }
    return json;
  }

  function convertMembers(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return counted(typeof value === "bigint" ? String(value) : value);
    room--;
    if (Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value)) {
      const items = value as ArrayLike<unknown>;
      const copy: unknown[] = [];
      while (copy.length < items.length && room >= 0) copy.push(convertAt(copy.length, items[copy.length]));
      return copy;
    }
    const copy: JsonObject = {};
    for (const key of Object.keys(value)) {
      if (room < 0) break;
      room -= key.length + 3;
      setOwn(copy, key, convertAt(key, (value as JsonObject)[key]));
    }
    return copy;
  }

  function convertAt(key: string | number, member: unknown): unknown {
    room--;
    path.push(key);
    const json = convert(member);
    path.pop();
    return json;
  }

  /** A number counts as one digit, which is the least that it takes. */
  function counted(primitive: unknown): unknown {
    room -= typeof primitive === "string" ? primitive.length + 2 : 1;
    return primitive;
  }

  const json = convert(root);
  return { json, isCut: room < 0, unread };
}

/** The whole value, or a `ToolError` that calls it `what`. */
export function toJsonValue(value: unknown, what: string, places?: NativePlaces): unknown {
  const { json, isCut } = encodeWithin(value, CALLBACK_BODY_BYTES, places);
  if (isCut) throw tooLarge(what);
  return json;
}

export function tooLarge(what: string): ToolError {
  return new ToolError(`${what} is larger than 64 MiB. Send data of that size through \`streams\`.`);
}

function hidesContent(value: object | bigint, native: Native | undefined): boolean {
  if (native) return native === "Map" && [...(value as Map<unknown, unknown>).keys()].some(isStructured);
  const { then, toJSON } = value as JsonObject;
  if (typeof then === "function") return true;
  if (Array.isArray(value) || isPlainObject(value) || typeof toJSON === "function" || value instanceof Error)
    return false;
  if (ArrayBuffer.isView(value) && "length" in value) return false;
  return hasBody(value as object) || Symbol.asyncIterator in (value as object) || Object.keys(value).length === 0;
}

/** By its tag, so that those of `undici` and `node-fetch` count too. */
export function hasBody(value: object): value is Response | Blob {
  return ["Response", "Blob", "File"].includes((value as Blob)[Symbol.toStringTag as never]);
}

function ownJson(value: object | bigint): unknown {
  if ("toJSON" in (value as object) && typeof (value as JsonObject).toJSON === "function") {
    return (value as { toJSON(): unknown }).toJSON();
  }
  return value instanceof Error ? { ...value, name: value.name, message: value.message } : value;
}
