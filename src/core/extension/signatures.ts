import type { JsonSchema } from "../protocol/wire.js";

/** In `Signature.slots`; none can be a parameter's name. */
export const ALL_ARGUMENTS = "*";
export const CONTEXT = "#";
export const LEFT_OUT = "-";

export const GENERATOR = "it is a generator, and a tool gives one result. Return an array, or use `streams`.";

/** What one parameter is given: an argument's name, the names to gather into an object, or one of the three above. */
export type Slot = string | string[];

/**
 * What the compiler read from one function. Built extensions store it, so a change needs a new format version, unless it
 * only adds a key that an earlier release can do without.
 */
export interface Signature {
  name?: string;
  description?: string;
  /** From JSDoc tags, such as `@readonly`. */
  hints?: { readOnly?: boolean; destructive?: boolean; idempotent?: boolean; background?: boolean };
  /** `file:line` */
  at: string;
  input?: JsonSchema;
  /** Only where the model must see something other than `input`. */
  parameters?: JsonSchema;
  output?: JsonSchema;
  slots?: Slot[];
  /** Why the function cannot be a tool without an `input`. */
  problem?: string;
  warnings?: string[];
  /** The function is cast, or its parameters have no types, so it may only pass them on. False if it has defaults. */
  mayWrap?: boolean;
  /** For one from where a function is listed: when it holds, though the function's own source is usable. */
  overrides?: "always" | "wrappers";
}

/** What the compiler knew of a value at a place where it is listed as a tool, or as a group of them. */
export interface ListedAs {
  /** Of its signature. */
  key?: string;
  members?: [name: string, member: ListedAs][];
  /** For a member: an instance offers it as a tool. */
  isOffered?: boolean;
}

export interface SignatureTable {
  signatures: Record<string, Signature>;
  /** The payload of each `declareError`, by its name. */
  errors: Record<string, JsonSchema>;
}

// The compiler ends each function's body with this comment, and `toString` gives it back. That follows a function
// through any re-export, spread or closure, and changes nothing about how it runs.
const MARKER_START = "/*!golem:";
const LAST_MARKER = /^\/\*!golem:([^:]*:[\w-]+)\*\/\s*\}$/;
export const MARKERS = /\/\*!golem:[^:\s]*:[\w-]+\*\//g;

export function signatureKey(packageName: string, id: string): string {
  return `${encodeURIComponent(packageName)}:${id}`;
}

export function signatureMarker(key: string): string {
  return `${MARKER_START}${key}*/`;
}

// A wrapper, a bound function or an instance has no source of its own to mark. So the compiler passes each through this
// function where it is listed, with the JSON of a `ListedAs`. Built extensions hold it, so it may only grow.
const LISTED = "golem-agent-sdk.listed";
export const LISTED_FUNCTION = `function __golemListed(value, json) {
  if (value === null || (typeof value !== "object" && typeof value !== "function")) return value;
  const all = (globalThis[globalThis.Symbol.for("${LISTED}")] ??= new globalThis.WeakMap());
  all.set(value, (all.get(value) ?? new globalThis.Set()).add(json));
  for (const [name, member] of globalThis.JSON.parse(json).members ?? [])
    __golemListed(globalThis.Object.getOwnPropertyDescriptor(value, name)?.value, globalThis.JSON.stringify(member));
  return value;
}`;

/** In the order that the code ran, so the innermost place is first. */
function listingsOf(value: unknown): ListedAs[] {
  const all = (globalThis as Record<symbol, WeakMap<object, Set<string>> | undefined>)[Symbol.for(LISTED)];
  return [...(all?.get(value as object) ?? [])].map((json) => JSON.parse(json));
}

/** The signatures of the code that an extension has loaded. */
export class Signatures {
  readonly tables: SignatureTable[] = [];
  /** Finds the table of a built package whose functions the extension imports. */
  ofPackage: ((name: string) => SignatureTable | undefined) | undefined;

  /** A function's own source speaks first. Where it does not say enough, its type at the place that lists it does. */
  of(fn: unknown): Signature | undefined {
    const source = Function.prototype.toString.call(fn);
    const own = this.#find(LAST_MARKER.exec(source.slice(source.lastIndexOf(MARKER_START)))?.[1]);
    const listed = bestOf(this.listed(fn));
    if (!listed) return own;
    if (!own || own.problem) return listed;
    const mayBeWrapper = listed.overrides === "wrappers" && own.mayWrap && listed.at !== own.at;
    if (mayBeWrapper || (listed.overrides === "always" && own.mayWrap !== false)) return listed;
    const output = listed.at === own.at ? listed.output : own.output;
    if (listed.problem) return own;
    return { ...own, description: own.description ?? listed.description, hints: own.hints ?? listed.hints, output };
  }

  /** What the places that list a function or a `tool()` say of it. */
  listed(value: unknown): Signature[] {
    return listingsOf(value).flatMap(({ key }) => this.#find(key) ?? []);
  }

  /** The methods that an instance offers, by name. `undefined` when no place that lists it knew its type. */
  methodsOf(instance: object): Map<string, Signature> | undefined {
    const listings = listingsOf(instance);
    // An author may narrow an instance's type to keep some methods back.
    const isInType = (name: string): boolean => listings.at(-1)?.members?.some(([other]) => other === name) ?? false;
    const offered = listings.flatMap(({ members = [] }) =>
      members.filter(([name, { isOffered, key }]) => isOffered && key && isInType(name)),
    );
    const signatureOf = (name: string): Signature =>
      bestOf(offered.flatMap(([other, { key }]) => (other === name && this.#find(key)) || [])) as Signature;
    return listings.length > 0 ? new Map(offered.map(([name]) => [name, signatureOf(name)])) : undefined;
  }

  payloadOf(errorName: string): JsonSchema | undefined {
    return this.tables.find(({ errors }) => Object.hasOwn(errors, errorName))?.errors[errorName];
  }

  #find(key = ""): Signature | undefined {
    const [packageName = "", id] = key.split(":");
    if (!id) return undefined;
    const known = this.tables.find((table) => table.signatures[id]);
    const table = known ?? this.ofPackage?.(decodeURIComponent(packageName));
    if (table && !known) this.tables.push(table);
    return table?.signatures[id];
  }
}

function bestOf(signatures: Signature[]): Signature | undefined {
  return signatures.find(({ problem }) => !problem) ?? signatures[0];
}
