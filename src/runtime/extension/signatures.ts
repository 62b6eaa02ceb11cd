import type { JsonSchema } from "../protocol/wire.js";
import { processWide } from "../util/process-wide.js";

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

export const knownSignatures = processWide<{
  tables: SignatureTable[];
  /** Finds the table of a built package whose functions an extension imports. */
  ofPackage?: (name: string) => SignatureTable | undefined;
}>("signatures", () => ({ tables: [] }));

// The compiler ends each function's body with this comment, and `toString` gives it back. That follows a function
// through any re-export, spread or closure, and changes nothing about how it runs.
const MARKER_START = "/*!golem:";
const MARKER = /^\/\*!golem:([^:]*):([\w-]+)\*\/\s*\}$/;

export function signatureMarker(packageName: string, id: string): string {
  return `${MARKER_START}${encodeURIComponent(packageName)}:${id}*/`;
}

export function signatureOf(fn: unknown): Signature | undefined {
  const source = Function.prototype.toString.call(fn);
  const [, packageName = "", id] = MARKER.exec(source.slice(source.lastIndexOf(MARKER_START))) ?? [];
  if (!id) return undefined;
  const { tables, ofPackage } = knownSignatures;
  const known = tables.find((table) => table.signatures[id]);
  const table = known ?? ofPackage?.(decodeURIComponent(packageName));
  if (table && !known) tables.push(table);
  return table?.signatures[id];
}

export function payloadSchemaOf(errorName: string): JsonSchema | undefined {
  return knownSignatures.tables.find(({ errors }) => Object.hasOwn(errors, errorName))?.errors[errorName];
}
