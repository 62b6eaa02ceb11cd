import { readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { cacheFolders } from "../../core/environment/cache-folders.js";
import { OPENAPI_READER_FILE, SDK_ROOT, sdkVersion } from "../../core/environment/own-package.js";
import { findUp } from "../../core/environment/package-json.js";
import { isFile } from "../../core/environment/source-files.js";
import type { Logger } from "../../core/extension/log.js";
import { newerFormat, replacePrivateFile } from "../../core/extension/state-files.js";
import { SetupError } from "../../core/protocol/errors.js";
import { isObject, parseJson } from "../../core/protocol/json.js";
import type { JsonSchema } from "../../core/protocol/wire.js";
import { hashOf, hashOfFile } from "../../core/util/hash.js";
import { describeThrown } from "../../core/util/thrown.js";
import { isIncluded } from "../sources/config.js";
import { type Api, isWebAddress, withoutQuery } from "./config.js";
import { FORMAT, isRead, type Operations, READABLE_FORMATS } from "./operations.js";

export const BUILT_FOLDER = join("dist", "openapi");

export interface Stored extends Operations {
  outputOf(index: number): JsonSchema | undefined;
}

/** From the build, from the cache, or by reading the document. */
export async function operationsOf(log: Logger, folder: string, api: Api): Promise<Stored> {
  const { spec } = api;
  const built = readStored(builtFileOf(folder, spec));
  if (built && serves(built, api) && (isFresh(folder, spec, built) || !canRead(log, spec))) return built;
  const files = cacheFilesOf(folder, api);
  for (const file of files) {
    const cached = readStored(file);
    if (cached && isUnchanged(folder, cached)) return cached;
  }
  const bytes = await readDocument(folder, spec, [api]);
  if (isWebAddress(spec)) log.info(`${withoutQuery(spec)} was read and kept. \`golem build\` has it read again.`);
  writeToOne(log, files, bytes);
  return parseStored(spec, bytes) as Stored;
}

export function builtFileOf(folder: string, spec: string): string {
  return join(folder, BUILT_FOLDER, `${hashOf(spec)}.jsonl`);
}

export function isBuilt(folder: string, spec: string, apis: Api[]): boolean {
  const built = readStored(builtFileOf(folder, spec));
  return built !== undefined && apis.every((api) => serves(built, api)) && isFresh(folder, spec, built);
}

/** An installed extension's cache moves with it, so the key holds no full path where there is a `node_modules`. */
export function cacheFoldersOf(folder: string): string[] {
  const root = findUp(folder, "node_modules");
  const key = hashOf(root ? relative(root, folder) : folder);
  return [...cacheFolders(root ?? folder)].map((cache) => join(cache, "openapi", key));
}

/**
 * Reads the operations that any of the APIs includes. The reader runs in a process that then ends, so a running
 * extension never carries a large document's memory.
 */
export async function readDocument(folder: string, spec: string, apis: Api[]): Promise<Buffer> {
  const { execa } = await import("execa");
  const reader = join(SDK_ROOT, OPENAPI_READER_FILE);
  if (!isFile(reader))
    throw new SetupError(`${withoutQuery(spec)} is not in the build. Run \`golem install --force\` again.`);
  const input = JSON.stringify(apis.map(({ include, exclude }) => ({ include, exclude })));
  const options = { cwd: folder, input, env: { NODE_OPTIONS: undefined }, encoding: "buffer", reject: false } as const;
  const { failed, stdout, stderr, signal, code, exitCode } = await execa(process.execPath, [reader, spec], options);
  if (failed)
    throw new SetupError(
      Buffer.from(stderr).toString().trim() ||
        `cannot read ${withoutQuery(spec)}: its reader ended with ${signal ?? code ?? exitCode}.`,
    );
  return Buffer.from(stdout);
}

function cacheFilesOf(folder: string, { spec, include, exclude }: Api): string[] {
  const name = hashOf(JSON.stringify([sdkVersion(), FORMAT, spec, include, exclude]));
  return cacheFoldersOf(folder).map((cache) => join(cache, `${name}.jsonl`));
}

/** Whether a build has all that an API's settings need. They may have changed since. */
function serves({ schemes, operations }: Stored, api: Api): boolean {
  if ((api.key !== undefined || api.oauth) && !schemes) return false;
  return operations.every((operation) => isRead(operation) || !isIncluded(api, operation.id));
}

/** A published package may leave its document out. Where it is at hand, a build of an earlier format gives way. */
function isFresh(folder: string, spec: string, built: Stored): boolean {
  return !isFile(resolve(folder, spec)) || (built.format === FORMAT && isUnchanged(folder, built));
}

function isUnchanged(folder: string, { inputs }: Stored): boolean {
  return Object.entries(inputs).every(([path, hash]) => hashOfFile(resolve(folder, path)) === hash);
}

function canRead(log: Logger, spec: string): boolean {
  if (isFile(join(SDK_ROOT, OPENAPI_READER_FILE))) return true;
  log.warn(
    `${spec} has changed, but an installed extension runs as it was built. Install it again to change its tools.`,
  );
  return false;
}

function readStored(file: string): Stored | undefined {
  return isFile(file) ? parseStored(file, readFileSync(file)) : undefined;
}

/** `undefined` for a file that is damaged. */
function parseStored(file: string, bytes: Buffer): Stored | undefined {
  const end = bytes.indexOf("\n");
  const first = end === -1 ? undefined : parseJson(bytes.toString("utf8", 0, end));
  if (!isObject(first) || first.format === undefined) return undefined;
  if (!READABLE_FORMATS.includes(first.format)) throw newerFormat(file, first.format);
  let outputs: (JsonSchema | null)[] | undefined;
  const outputOf = (index: number): JsonSchema | undefined => {
    outputs ??= (parseJson(bytes.toString("utf8", end)) ?? []) as JsonSchema[];
    return outputs[index] ?? undefined;
  };
  return { ...(first as unknown as Operations), outputOf };
}

/** A cache that cannot be written costs only the next start's time. */
function writeToOne(log: Logger, files: string[], bytes: Buffer): void {
  for (const file of files) {
    try {
      replacePrivateFile(file, bytes);
      return;
    } catch (error) {
      log.debug(`cannot write ${file}: ${describeThrown(error)}`);
    }
  }
}
