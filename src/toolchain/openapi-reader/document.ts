import { existsSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { SetupError } from "../../core/protocol/errors.js";
import { isObject, isStructured, type JsonObject } from "../../core/protocol/json.js";
import { OPENAPI_FILES } from "../../core/protocol/limits.js";
import { resolveRef } from "../../core/schema/walk.js";
import { hashOf } from "../../core/util/hash.js";
import { describeThrown } from "../../core/util/thrown.js";
import { isWebAddress, withoutQuery } from "../../features/openapi/config.js";
import type { Body } from "../../features/openapi/operations.js";
import { portablePath } from "../../start/modules/record.js";
import { download, parseDocument, readLocal } from "./files.js";

/**
 * A document and the files that it refers to. A reference that is refused or broken fails only when it is followed, and
 * so costs only the operations that need it.
 */
export class Document {
  root: JsonObject = {};
  /** Where the document is, after any redirect. */
  url: URL;
  readonly inputs: Record<string, string | null> = {};
  /** The content of each file, or why there is none, by its address. */
  readonly #files = new Map<string, unknown>();
  /** The file that each `$ref` points into. */
  readonly #targets = new Map<object, string>();
  #subtypes: Map<JsonObject, Set<JsonObject>> | undefined;

  private constructor(url: URL) {
    this.url = url;
  }

  static async load(spec: string): Promise<Document> {
    const { username, password } = URL.parse(spec) ?? {};
    if (username || password)
      throw new SetupError(
        "the address of an OpenAPI document cannot hold a user or a password. Download the document, and name its file.",
      );
    try {
      const document = new Document(isWebAddress(spec) ? new URL(spec) : pathToFileURL(resolve(spec)));
      await document.#loadAll();
      return document;
    } catch (error) {
      throw new SetupError(`cannot read the OpenAPI document ${withoutQuery(spec)}: ${describeThrown(error)}.`);
    }
  }

  get isSwagger(): boolean {
    return this.root.openapi === undefined;
  }

  /** From 3.1 on, schemas are those of JSON Schema. */
  get hasJsonSchemas(): boolean {
    return /^3\.[1-9]/.test(String(this.root.openapi));
  }

  /** What a node stands for, through any number of references. Anything but an object counts as an empty one. */
  resolve(given: unknown): JsonObject {
    const passed = new Set<unknown>();
    let node = given;
    while (isObject(node) && typeof node.$ref === "string") {
      const reference = JSON.stringify(node.$ref);
      if (passed.has(node)) throw new Error(`the $ref ${reference} leads back to itself`);
      passed.add(node);
      const file = this.#files.get(this.#targets.get(node) ?? "");
      if (file instanceof Error) throw new Error(`the $ref ${reference} is not followed: ${describeThrown(file)}`);
      node = isStructured(file) ? resolveRef(file as JsonObject, `#${node.$ref.split("#")[1] ?? ""}`) : undefined;
      if (node === undefined) throw new Error(`the $ref ${reference} points at nothing`);
    }
    return isObject(node) ? node : {};
  }

  /** As `resolve`, where a broken reference is for another step to report. */
  resolveOrEmpty(given: unknown): JsonObject {
    try {
      return this.resolve(given);
    } catch {
      return {};
    }
  }

  /** The named schemas that extend one through `allOf`, at any remove. */
  subtypesOf(base: JsonObject): JsonObject[] {
    if (!this.#subtypes) {
      this.#subtypes = new Map();
      const named = this.root.definitions ?? this.resolveOrEmpty(this.root.components).schemas;
      for (const [, given] of membersOf(named)) {
        const schema = this.resolveOrEmpty(given);
        for (const parent of itemsOf(schema.allOf).map((part) => this.resolveOrEmpty(part)))
          this.#subtypes.set(parent, (this.#subtypes.get(parent) ?? new Set()).add(schema));
      }
    }
    // The set grows while it is walked.
    const family = new Set([base]);
    for (const member of family) for (const child of this.#subtypes.get(member) ?? []) family.add(child);
    return [...family].slice(1);
  }

  async #loadAll(): Promise<void> {
    const isLocal = this.url.protocol === "file:";
    const { bytes, url } = isLocal
      ? { bytes: this.#read(this.url), url: this.url }
      : await download(this.url, "follow");
    this.url = url;
    this.root = checked(parseDocument(bytes));
    this.#files.set(url.href, this.root);
    // The map grows while it is walked, as each file names others.
    for (const [address, content] of this.#files) {
      for (const other of this.#noteReferences(content, address)) {
        if (this.#files.has(other)) continue;
        if (this.#files.size >= OPENAPI_FILES) throw new Error(`it refers to more than ${OPENAPI_FILES} files`);
        this.#files.set(other, await this.#loadOther(new URL(other)).catch((error) => error));
      }
    }
  }

  /** Gives the addresses of the files that the content refers to. */
  #noteReferences(content: unknown, address: string): Set<string> {
    const found = new Set<string>();
    // A set, since YAML's aliases make one node appear many times, and even within itself.
    const nodes = new Set([content].filter(isStructured));
    for (const node of nodes) {
      for (const member of Object.values(node)) if (isStructured(member)) nodes.add(member);
      const { $ref } = node as JsonObject;
      if (typeof $ref !== "string") continue;
      const [file] = $ref.split("#");
      const target = file ? URL.parse(file, address)?.href : address;
      if (target) this.#targets.set(node, target);
      if (target) found.add(target);
    }
    return found;
  }

  async #loadOther(url: URL): Promise<unknown> {
    const { protocol, host } = this.url;
    if (url.protocol !== protocol || url.host !== host) throw new Error("it is not on the document's own host");
    if (protocol !== "file:") return parseDocument((await download(url, "error")).bytes);
    const [folder, path] = [dirname(fileURLToPath(this.url)), fileURLToPath(url)];
    const isInside =
      path.startsWith(join(folder, "/")) &&
      (!existsSync(path) || realpathSync(path).startsWith(join(realpathSync(folder), "/")));
    if (!isInside) throw new Error("it is outside the document's folder");
    return parseDocument(this.#read(url));
  }

  #read(url: URL): Buffer {
    const path = portablePath(process.cwd(), fileURLToPath(url));
    this.inputs[path] = null;
    const bytes = readLocal(url);
    this.inputs[path] = hashOf(bytes);
    return bytes;
  }
}

/** YAML reads an unquoted `2.0` as a number. */
function checked(root: unknown): JsonObject {
  const version = isObject(root) ? (root.openapi ?? root.swagger) : undefined;
  if (/^[23](\.|$)/.test(String(version))) return root as JsonObject;
  if (version !== undefined) throw new Error(`it is of version ${version}. Convert it to OpenAPI 3 or Swagger 2`);
  throw new Error('it has no "openapi" or "swagger" key, so it is some other kind of file');
}

/** The members of what should be an object, without those that extend the format. */
export function membersOf(node: unknown): [string, unknown][] {
  return isObject(node) ? Object.entries(node).filter(([key]) => !key.startsWith("x-")) : [];
}

/** The items of what should be a list. */
export function itemsOf(node: unknown): unknown[] {
  return Array.isArray(node) ? node : [];
}

/** Best first. */
const ENCODINGS: [Body["encoding"], RegExp][] = [
  ["json", /^application\/json\s*(;|$)/i],
  ["json", /merge-patch\+json/i],
  ["json", /[/+]json\s*(;|$)|^(\*|application)\/\*/i],
  ["form", /^application\/x-www-form-urlencoded/i],
  ["multipart", /^multipart\/form-data/i],
  ["text", /^text\/[^*]|[/+](xml|(x-)?yaml)\s*(;|$)/i],
  ["file", /./],
];

interface Media {
  type: string;
  encoding: Body["encoding"];
  details: JsonObject;
}

/** The media type that suits a model best, of those in a `content`. */
export function chooseMedia(document: Document, content: unknown): Media | undefined {
  const offered = membersOf(content);
  for (const [encoding, pattern] of ENCODINGS) {
    const [type, details] = offered.find(([name]) => pattern.test(name)) ?? [];
    if (type !== undefined) return { type, encoding, details: document.resolve(details) };
  }
  return undefined;
}
