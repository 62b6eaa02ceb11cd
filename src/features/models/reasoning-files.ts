import { readFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import type { Extension } from "../../core/extension/extension.js";
import { replacePrivateFile } from "../../core/extension/state-files.js";
import { trimFolder } from "../../core/extension/trim-folder.js";
import { isObject, parseJson } from "../../core/protocol/json.js";
import { KIB, REASONING_BYTES, REPLY_REASONING_BYTES } from "../../core/protocol/limits.js";
import { hexHash } from "../../core/util/hash.js";
import { describeThrown } from "../../core/util/thrown.js";

const FORMAT = 1;
/** What the smallest file takes on a disk. */
const BLOCK_BYTES = 4 * KIB;
const BOUNDS = { bytes: REASONING_BYTES - REPLY_REASONING_BYTES, leastFileBytes: BLOCK_BYTES };

/** What the host loses of one reply. */
export interface Kept {
  /** The ids that the server gave its tool calls, in order. */
  ids: string[];
  reasoning: unknown;
}

/** How much may be written before the folder has to be measured again. */
const rooms = new WeakMap<Extension, number>();

function folderOf({ state }: Extension): string {
  return state.pathIn("data", ["reasoning"]);
}

function fileOf(extension: Extension, model: string, id: string): string {
  return join(folderOf(extension), `${hexHash(`${model}\n${id}`, 32)}.json`);
}

/** A file that is missing, damaged or of a newer release counts as gone, which a turn has to survive anyway. */
export function recall(extension: Extension, model: string, id: string): Kept | undefined {
  try {
    const file = fileOf(extension, model, id);
    const stored = parseJson(readFileSync(file, "utf8"));
    if (!isObject(stored) || stored.format !== FORMAT || !Array.isArray(stored.ids)) return undefined;
    utimesSync(file, new Date(), new Date());
    return { ids: stored.ids, reasoning: stored.reasoning };
  } catch {
    return undefined;
  }
}

/** Says whether it was kept. The reply has been paid for, so a failure here does not fail it. */
export function keep(extension: Extension, model: string, id: string, kept: Kept): boolean {
  try {
    const text = JSON.stringify({ format: FORMAT, ...kept });
    const bytes = Math.max(Buffer.byteLength(text), BLOCK_BYTES);
    if (bytes > REPLY_REASONING_BYTES) throw new Error(`it is larger than ${REPLY_REASONING_BYTES / KIB} KiB`);
    let room = rooms.get(extension) ?? 0;
    if (bytes > room) room = REASONING_BYTES - trimFolder(folderOf(extension), BOUNDS);
    replacePrivateFile(fileOf(extension, model, id), text);
    rooms.set(extension, room - bytes);
    return true;
  } catch (error) {
    extension.log.warn(`a reply's reasoning was not kept, so the model goes on without it: ${describeThrown(error)}`);
    return false;
  }
}

export function forget(extension: Extension, model: string, id: string): void {
  try {
    rmSync(fileOf(extension, model, id), { force: true });
  } catch (error) {
    extension.log.warn(`refused reasoning was not deleted, so it will be refused again: ${describeThrown(error)}`);
  }
}
