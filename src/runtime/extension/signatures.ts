import type { JsonSchema } from "../protocol/wire.js";

/** In `Signature.slots`; neither can be a parameter's name. */
export const ALL_ARGUMENTS = "*";
export const CONTEXT = "#";

/** What one parameter is given: an argument's name, the names to gather into an object, `ALL_ARGUMENTS` or `CONTEXT`. */
export type Slot = string | string[];

/** What the compiler read from one function. Built extensions store it, so a change needs a new format version. */
export interface Signature {
  name?: string;
  description?: string;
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
}

export interface SignatureTable {
  signatures: Record<string, Signature>;
  /** The payload of each `declareError`, by its name. */
  errors: Record<string, JsonSchema>;
}

// The compiler ends each function's body with this comment, and `toString` gives it back. That follows a function
// through any re-export, spread or closure, and changes nothing about how it runs.
const MARKER_START = "/*!golem:";
const MARKER = /^\/\*!golem:([^:]*):([\w-]+)\*\/\s*\}$/;

export function signatureMarker(packageName: string, id: string): string {
  return `${MARKER_START}${encodeURIComponent(packageName)}:${id}*/`;
}

/** The signatures of the code that an extension has loaded. */
export class Signatures {
  readonly tables: SignatureTable[] = [];
  /** Finds the table of a built package whose functions the extension imports. */
  ofPackage: ((name: string) => SignatureTable | undefined) | undefined;

  of(fn: unknown): Signature | undefined {
    const source = Function.prototype.toString.call(fn);
    const [, packageName = "", id] = MARKER.exec(source.slice(source.lastIndexOf(MARKER_START))) ?? [];
    if (!id) return undefined;
    const known = this.tables.find((table) => table.signatures[id]);
    const table = known ?? this.ofPackage?.(decodeURIComponent(packageName));
    if (table && !known) this.tables.push(table);
    return table?.signatures[id];
  }

  payloadOf(errorName: string): JsonSchema | undefined {
    return this.tables.find(({ errors }) => Object.hasOwn(errors, errorName))?.errors[errorName];
  }
}
