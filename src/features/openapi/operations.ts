import type { JsonSchema } from "../../core/protocol/wire.js";

// What is kept of a document, in place of the document. Built extensions store it, so a change that an earlier release
// would misread needs a new format.

export const FORMAT = 1;

/** How a list or an object is written as text, by OpenAPI's names. */
export interface Style {
  style: string;
  explode: boolean;
}

export interface Parameter extends Style {
  name: string;
  in: "path" | "query" | "header" | "cookie";
  /** The tool's name for it. */
  argument: string;
  isJson?: boolean;
}

/** One field of a form. */
export interface Field extends Partial<Style> {
  type?: string;
  isFile?: boolean;
}

export interface Body {
  type: string;
  encoding: "json" | "form" | "multipart" | "text" | "file";
  isRequired: boolean;
  /** The argument that holds it. Without one, its properties are the arguments that are no parameters. */
  argument?: string;
  /** The arguments that an optional body needs, if it is sent at all. */
  required?: string[];
  /** Only those that the document says something of. */
  fields?: Record<string, Field>;
}

export interface Operation {
  id: string;
  /** In capitals. */
  method: string;
  path: string;
  /** Absent when the document names none in full. */
  server?: string;
  title?: string;
  /** Its first tag. */
  group?: string;
  description: string;
  input: JsonSchema;
  parameters: Parameter[];
  body?: Body;
  accept?: string;
}

/** The first line of a stored file. The second lists each operation's output schema, which a start does not parse. */
export interface Operations {
  format: typeof FORMAT;
  /** The hash of each file that was read, by its path from the extension's folder. `null` for one that was missing. */
  inputs: Record<string, string | null>;
  /** What the service is, from the document's title and description. */
  summary?: string;
  operations: Operation[];
  leftOut: { id: string; reason: string }[];
}
