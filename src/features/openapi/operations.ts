import type { JsonSchema } from "../../core/protocol/wire.js";

// What is kept of a document, in place of the document. Built extensions store it, so a change that an earlier release
// would misread needs a new format.

export const FORMAT = 2;

/** Format 1 is the same, without security, base paths or unread operations. */
export const READABLE_FORMATS: unknown[] = [1, FORMAT];

/** How a list or an object is written as text, by OpenAPI's names. */
export interface Style {
  style: string;
  explode: boolean;
  allowReserved?: boolean;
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
  /** A file goes as Base64 text. */
  isBase64?: boolean;
  /** The argument that holds it. Without one, its properties are the arguments that are no parameters. */
  argument?: string;
  /** The arguments that an optional body needs, if it is sent at all. */
  required?: string[];
  /** Only those that the document says something of. */
  fields?: Record<string, Field>;
}

/** One way to sign in, under OpenAPI 3's names. Its addresses are as the document writes them, so they may be relative. */
export interface Flow {
  authorizationUrl?: string;
  tokenUrl?: string;
  refreshUrl?: string;
  deviceAuthorizationUrl?: string;
  scopes: string[];
}

export type Scheme =
  /** `prefix` is a word that the description wants before the key, such as `token`. */
  | { type: "apiKey"; in: "query" | "header" | "cookie"; name: string; prefix?: string }
  | { type: "bearer" | "basic" }
  /** The flows are `authorizationCode`, `clientCredentials`, `deviceAuthorization`, `implicit` and `password`. */
  | { type: "oauth2"; flows: Record<string, Flow> }
  | { type: "openIdConnect"; openIdConnectUrl?: string };

/** Schemes that are needed together, by name, each with its scopes. An empty one means that none is needed. */
export type Requirement = Record<string, string[]>;

/** All that is kept of an operation that is not included. The names of the other tools depend on it. */
export interface Route {
  id: string;
  method: string;
  path: string;
}

export interface Operation extends Route {
  /** Absent when the document names none in full. */
  server?: string;
  /** The path of a server whose host the document leaves open. */
  basePath?: string;
  /** For an operation with a server of its own: the path of the document's, in whose place `basePath` stands. */
  usualPath?: string;
  /** Any one of these will do. They are the operation's own, or else the document's. */
  security?: Requirement[];
  /** The arguments that stand for the caller's credential, such as a `token` that every operation has. */
  credentials?: string[];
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
  format: number;
  /** The hash of each file that was read, by its path from the extension's folder. `null` for one that was missing. */
  inputs: Record<string, string | null>;
  /** What the service is, from the document's title and description. */
  summary?: string;
  schemes?: Record<string, Scheme>;
  operations: (Operation | Route)[];
  leftOut: { id: string; reason: string }[];
}

export function isRead(operation: Operation | Route): operation is Operation {
  return "input" in operation;
}

/** Whether `null` in the body means that a value is to be cleared. */
export function isUpdate(method: string, { type }: Body): boolean {
  return method === "PATCH" || method === "PUT" || type.includes("merge-patch");
}

/** Whether a request with this method changes nothing. */
export function isSafe(method: string): boolean {
  return method === "GET" || method === "HEAD" || method === "QUERY";
}
