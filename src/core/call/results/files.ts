import { dirname, parse } from "node:path";
import mime from "mime";
import type { Extension } from "../../extension/extension.js";
import { replacePrivateFile } from "../../extension/state-files.js";
import { trimFolder } from "../../extension/trim-folder.js";
import { ToolError } from "../../protocol/errors.js";
import { SAVED_RESULT_MS, SAVED_RESULTS, SAVED_RESULTS_BYTES } from "../../protocol/limits.js";
import { hexHash } from "../../util/hash.js";
import { describeThrown } from "../../util/thrown.js";

const NAME_LENGTH = 40;

interface Content {
  type: string;
  bytes: Buffer;
  name?: string;
}

/** Gives the file's path. The same content has the same path, so saving it twice takes no more room. */
export function saveResult({ state }: Extension, content: Content): string {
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

/** A model may paste the path into a shell, so nothing in it needs quoting. */
function fileNameOf({ bytes, type, name = "" }: Content): string {
  const given = parse(name.replace(/[^\w.-]+/g, "_").slice(-NAME_LENGTH));
  const hash = hexHash(bytes, 16);
  const extension = given.ext.slice(1) || (mime.getExtension(type) ?? "bin");
  return `${given.name ? `${hash}-${given.name}` : hash}.${extension}`;
}
