import { lstatSync, openAsBlob, readFileSync, statSync } from "node:fs";
import { basename, dirname, parse } from "node:path";
import mime from "mime";
import type { Extension } from "../../extension/extension.js";
import { replacePrivateFile } from "../../extension/state-files.js";
import { trimFolder } from "../../extension/trim-folder.js";
import { ToolError } from "../../protocol/errors.js";
import { SAVED_RESULT_MS, SAVED_RESULTS, SAVED_RESULTS_BYTES } from "../../protocol/limits.js";
import { hexHash } from "../../util/hash.js";
import { describeThrown } from "../../util/thrown.js";

const NAME_LENGTH = 40;
/** The hexadecimal digits of its content's hash that the path of a saved result or a received file has. */
export const HASH_LENGTH = 16;
const SAVED_PATH = /[\\/](?:results[\\/]+([\da-f]{16})-?|chat[\\/]+files[\\/]+([\da-f]{16})[\\/]+)([^\\/]+)$/;

interface Content {
  type: string;
  bytes: Buffer;
  name?: string;
}

/** Gives the file's path. The same content has the same path, so saving it twice takes no more room. */
export function saveResult({ state }: Pick<Extension, "state">, content: Content): string {
  try {
    const file = state.pathIn("results", [fileNameOf(content)]);
    trimFolder(dirname(file), {
      bytes: SAVED_RESULTS_BYTES - content.bytes.length,
      leastFileBytes: SAVED_RESULTS_BYTES / SAVED_RESULTS,
      age: SAVED_RESULT_MS,
    });
    replacePrivateFile(file, content.bytes);
    return file;
  } catch (error) {
    throw new ToolError(`the tool did run, but its result could not be saved: ${describeThrown(error)}`);
  }
}

/**
 * Opens a result that any extension has saved, or a file that a channel has received, and no other. Such a path holds
 * the hash of its content. So it cannot be guessed, and neither a link nor `..` leads to a file that was not saved so.
 */
export function readSavedFile(
  path: string,
  mostBytes: number,
): Pick<Required<Content>, "name" | "bytes"> | "too large" | undefined {
  const { hash, name = "" } = readSavedPath(path) ?? {};
  try {
    const stats = hash ? lstatSync(path) : undefined;
    const folder = dirname(path);
    if (!stats?.isFile() || (basename(folder) === hash && lstatSync(folder).isSymbolicLink())) return undefined;
    if (stats.size > mostBytes) return "too large";
    const bytes = readFileSync(path);
    return hexHash(bytes, HASH_LENGTH) === hash ? { name, bytes } : undefined;
  } catch {
    return undefined;
  }
}

/** `undefined` for a path that is not of the form that `readSavedFile` opens. */
export function readSavedPath(path: string): { hash: string; name: string } | undefined {
  const [, resultHash, hash = resultHash, name = ""] = SAVED_PATH.exec(path) ?? [];
  return hash === undefined ? undefined : { hash, name: name.replace(/^\./, "file.") };
}

/** A file that an author gives, by its path or its content. Nothing is read yet. */
export async function fileOf(given: Blob | string): Promise<File> {
  if (typeof given === "string" && !statSync(given, { throwIfNoEntry: false })?.isFile())
    throw new ToolError(`there is no file ${JSON.stringify(given)}.`, { kind: "not_found" });
  const blob = typeof given === "string" ? await openAsBlob(given) : given;
  const name = basename(typeof given === "string" ? given : ((given as Partial<File>).name ?? "")) || "file";
  return new File([blob], name, { type: blob.type });
}

/** Empty for a name that does not tell. */
export function typeOfFile(name: string): string {
  return mime.getType(name) ?? "";
}

/** A model may paste the path into a shell, so nothing in it needs quoting. */
function fileNameOf({ bytes, type, name = "" }: Content): string {
  const given = parse(name.replace(/[^\w.-]+/g, "_").slice(-NAME_LENGTH));
  const hash = hexHash(bytes, HASH_LENGTH);
  const extension = given.ext.slice(1) || (mime.getExtension(type) ?? "bin");
  return `${given.name ? `${hash}-${given.name}` : hash}.${extension}`;
}
