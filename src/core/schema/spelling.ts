import { isObject, isPlainObject, type JsonObject, setOwn } from "../protocol/json.js";
import { ownMember } from "../protocol/natives.js";
import type { JsonSchema } from "../protocol/wire.js";
import { editDistance } from "../util/nearest.js";
import { JsonText } from "./coerce.js";
import { branchesOf, OPEN_EXCEPT, propertiesOf, requiredOf, resolveRef, SUBTYPE_KEYS } from "./walk.js";

/** The keys that a schema names, by their spelling without case or separators. */
export class KnownKeys {
  /** The keys that a model is shown. */
  readonly offered: string[];
  readonly #names: Set<string>;
  readonly #bySpelling = new Map<string, string[]>();
  readonly #inner = new Map<string, [holder: string, key: string][]>();
  readonly #openExcept: string[] | undefined;

  /** `hidden` keys are known, but never what another key was meant for. `inner` are those of the objects that it holds. */
  constructor(names: string[], hidden: string[], inner: [holder: string, key: string][], openExcept?: string[]) {
    this.#openExcept = openExcept;
    for (const place of inner) {
      for (const key of [place[1], place.join(".")]) this.#inner.set(fold(key), [...this.oneLevelDown(key), place]);
    }
    this.#names = new Set(names);
    this.offered = [...this.#names].filter((name) => !hidden.includes(name));
    for (const name of this.offered) this.#bySpelling.set(fold(name), [...this.spelledAs(name), name]);
  }

  has(key: string): boolean {
    return this.#names.has(key);
  }

  /** Whether an unknown key may go on to an API. */
  passesOn(key: string): boolean {
    return this.#openExcept?.includes(key) === false;
  }

  spelledAs(key: string): string[] {
    return this.#bySpelling.get(fold(key)) ?? [];
  }

  oneLevelDown(key: string): [holder: string, key: string][] {
    return this.#inner.get(fold(key)) ?? [];
  }

  near(key: string): string[] {
    const folded = fold(key);
    return [...this.#bySpelling].flatMap(([spelling, names]) => (isTypo(folded, spelling) ? names : []));
  }
}

/** What to do about an object's unknown keys. Those that it does not mention are like no argument. */
export interface KeyReading {
  value: JsonObject;
  renamed: [from: string, to: string][];
  /** Keys that are probably meant as these absent ones. To drop one would run the tool on a default. */
  doubtful: [key: string, meant: string[]][];
}

/** The keys under which models and clients wrap a whole set of arguments. */
const ENVELOPES = ["arguments", "args", "input", "inputs", "parameters", "params", "kwargs", "options", "properties"];

/** What MCP clients add to a call by themselves: n8n the first two, Cursor the third, and Gemini CLI the fourth. */
const ADDED_BY_CLIENTS = ["toolCallId", "chatInput", "random_string", "wait_for_previous", "_meta"];
/** n8n adds these too. Without one of its other keys, they are more likely a model's, and mean something. */
const ADDED_BY_N8N = ["sessionId", "action", "tool"];

const known = new WeakMap<JsonSchema, KnownKeys | undefined>();

/** `undefined` for a schema that takes other keys too, or leaves its keys to a reference or a union. */
export function knownKeysOf(root: JsonSchema, schema: JsonSchema): KnownKeys | undefined {
  if (!schema.properties && !schema.allOf) return undefined;
  if (known.has(schema)) return known.get(schema);
  const parts = new Set([schema]);
  for (const part of parts) {
    const target = typeof part.$ref === "string" ? resolveRef(root, part.$ref) : undefined;
    const inner = [target, part.allOf, branchesOf(part), part.if, part.then, part.else].flat();
    for (const other of [...inner, ...Object.values(part.dependentSchemas ?? {})].filter(isObject)) parts.add(other);
  }
  const isOpen = [...parts].some(
    (part) => part.additionalProperties || part.patternProperties || part.unevaluatedProperties,
  );
  const properties = [...parts].flatMap((part) => Object.entries(propertiesOf(part)));
  const listedUnder = (mark: string): string[] => [...parts].flatMap((part) => (part[mark] as string[]) ?? []);
  const names = [...properties.map(([name]) => name), ...[...parts].flatMap(requiredOf)];
  const ofSubtypes = listedUnder(SUBTYPE_KEYS).filter((name) => !names.includes(name));
  const hidden = [...properties.flatMap(([name, property]) => (property === false ? [name] : [])), ...ofSubtypes];
  const openExcept = [...parts].some((part) => part[OPEN_EXCEPT]) ? listedUnder(OPEN_EXCEPT) : undefined;
  const inner = properties.flatMap(([name, property]) =>
    [property, branchesOf(Object(property))]
      .flat()
      .filter(isObject)
      .flatMap((object) => Object.keys(propertiesOf(object)).map((key): [string, string] => [name, key])),
  );
  known.set(schema, isOpen ? undefined : new KnownKeys([...names, ...ofSubtypes], hidden, inner, openExcept));
  return known.get(schema);
}

/** Gives each other spelling of an absent key its right name. */
export function readKeys(keys: KnownKeys, given: JsonObject): KeyReading {
  const strays = Object.keys(given).filter((key) => !keys.has(key) && given[key] !== undefined);
  // A model that must send every argument sends null for those that it leaves out.
  const isAbsent = (name: string): boolean => (ownMember(given, name) ?? null) === null;
  const reading: KeyReading = { value: { ...given }, renamed: [], doubtful: [] };
  const claimed = new Set<string>();
  for (const key of strays) {
    const spelled = keys.spelledAs(key);
    const [meant, ...others] = spelled;
    if (meant !== undefined && others.length === 0 && isAbsent(meant) && !claimed.has(meant)) {
      claimed.add(meant);
      setOwn(reading.value, meant, given[key]);
      delete reading.value[key];
      reading.renamed.push([key, meant]);
    } else if (given[key] !== null) {
      const absent = (spelled.length > 0 ? spelled : keys.near(key)).filter(isAbsent);
      const below = spelled.length > 0 ? [] : keys.oneLevelDown(key);
      const missing = below.filter(([holder, name]) => ownMember(ownMember(given, holder), name) === undefined);
      absent.push(...new Set(missing.map((place) => place.join("."))));
      if (absent.length > 0) reading.doubtful.push([key, absent]);
    }
  }
  // With nothing renamed, the given object is returned, so that the walk can reuse its attempts on it.
  return reading.renamed.length > 0 ? reading : { ...reading, value: given };
}

/** Whether a key that the tool lacks can be dropped without changing what the caller meant. */
export function saysNothing(given: JsonObject, key: string, isAtRoot: boolean): boolean {
  const value = given[key] ?? "";
  if (value === "" || ((Array.isArray(value) || isPlainObject(value)) && Object.keys(value).length === 0)) return true;
  return isAtRoot && isAddedByClient(given, key);
}

export function isAddedByClient(given: JsonObject, key: string): boolean {
  const isFromN8n = "toolCallId" in given || "chatInput" in given;
  return ADDED_BY_CLIENTS.includes(key) || (isFromN8n && ADDED_BY_N8N.includes(key));
}

/** The arguments without their envelope, as in `{ "arguments": { "limit": 3 } }`. */
export function unwrap(
  keys: KnownKeys,
  given: JsonObject,
): { key: string; value: JsonObject; clashes: string[] } | undefined {
  const all = Object.keys(given);
  for (const key of all.filter((one) => !keys.has(one))) {
    const isEnvelope = ENVELOPES.includes(key);
    if (!isEnvelope && all.length > 1) continue;
    const { [key]: held, ...beside } = given;
    const inner = typeof held === "string" ? new JsonText(held, undefined).as("object") : held;
    if (!isPlainObject(inner)) continue;
    const names = Object.keys(inner);
    const isArgument = (name: string): boolean => keys.spelledAs(name).length > 0;
    const holdsArguments = isEnvelope
      ? names.some((name) => isArgument(name) || keys.near(name).length > 0)
      : names.length > 0 && names.every(isArgument);
    if (!holdsArguments) continue;
    const clashes = names.filter((name) => (ownMember(beside, name) ?? inner[name]) !== inner[name]);
    return { key, value: { ...beside, ...inner }, clashes };
  }
  return undefined;
}

/** A separator is ignored only within a name and beside a letter, so "-1" is not "1", and "_id" is not "id". */
export function fold(name: string): string {
  return name.toLowerCase().replace(/(?<=[^\s_-])[ _-](?=[a-z])|(?<=[a-z])[ _-](?=\d)/g, "");
}

/** A typo is one edit, or two neighbours swapped. A name of eight letters or more may be two edits away. */
function isTypo(key: string, name: string): boolean {
  if (Math.abs(key.length - name.length) > 2) return false;
  if (key.replace(/^[-_]+/, "") === name.replace(/^[-_]+/, "")) return true;
  const longest = Math.max(key.length, name.length);
  if (longest < 4) return false;
  const distance = editDistance(key, name);
  const hasSameLetters = (): boolean => [...key].sort().join("") === [...name].sort().join("");
  return distance === 1 || (distance === 2 && (longest >= 8 || hasSameLetters()));
}
