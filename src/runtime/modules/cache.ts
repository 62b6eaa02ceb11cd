import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { cacheFolders } from "../manifest/cache-folders.js";
import { SetupError } from "../protocol/errors.js";
import { hashOf } from "../util/hash.js";
import { describeThrown } from "../util/thrown.js";
import { hashOfInput, stampOfFile } from "./fingerprint.js";
import { type BuildRecord, type Compilation, type CompileRequest, hasWholeCode } from "./record.js";

/** Compiled code on disk, ready to import. */
export interface Compiled {
  folder: string;
  record: BuildRecord;
  /** The file by which the cache finds it. A `dist` has none. */
  entryFile?: string;
}

interface Entry extends Omit<Compilation, "files"> {
  generation: string;
}

const ENTRY_FILE = "current";
/** From when it is replaced. A running extension may yet import a piece of it, and `golem dev` may go back to it. */
const GENERATION_KEPT_MS = 24 * 3600_000;

export function readCache(request: CompileRequest): Compiled | undefined {
  const { root } = request;
  for (const slot of slotsFor(request)) {
    const entry = readEntry(slot);
    if (!entry) continue;
    const { record, stamps, generation } = entry;
    // Resolving each path would cost as much as its stamp. A path that leads elsewhere has another stamp.
    const hasItsStamp = (path: string): boolean => path in stamps && stampOfFile(`${root}/${path}`) === stamps[path];
    const unchanged = Object.entries(record.inputs).every(
      ([path, hash]) => hasItsStamp(path) || hashOfInput(root, path) === hash,
    );
    if (unchanged && hasWholeCode(join(slot, generation), record)) return compiledIn(slot, entry);
  }
  return undefined;
}

/** Each writer fills a folder of its own and then renames one file, so no start ever sees half of another's work. */
export function writeCache(request: CompileRequest, { files, ...rest }: Compilation): Compiled {
  let failure: unknown;
  for (const slot of slotsFor(request)) {
    let folder: string | undefined;
    try {
      mkdirSync(slot, { recursive: true, mode: 0o700 });
      folder = mkdtempSync(join(slot, "g"));
      writeFiles(folder, files);
      const entry: Entry = { ...rest, generation: folder.slice(slot.length + 1) };
      const text = JSON.stringify(entry);
      writeFileSync(join(folder, ENTRY_FILE), `${hashOf(text)}\n${text}`);
      const replaced = readEntry(slot)?.generation;
      renameSync(join(folder, ENTRY_FILE), join(slot, ENTRY_FILE));
      removeOldGenerations(slot, replaced);
      return compiledIn(slot, entry);
    } catch (error) {
      failure = error;
      if (folder) rmSync(folder, { recursive: true, force: true });
    }
  }
  throw new SetupError(
    `cannot store the compiled code: ${describeThrown(failure)}. Point XDG_CACHE_HOME at a writable folder, or run \`golem build\` beforehand.`,
  );
}

export function writeFiles(folder: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

function* slotsFor({ root, entries, tools }: CompileRequest): Generator<string> {
  const compiler = fileURLToPath(import.meta.url);
  const key = hashOf(JSON.stringify([root, entries, tools, compiler, stampOfFile(compiler)]));
  for (const folder of cacheFolders(root)) yield join(folder, key);
}

function readEntry(slot: string): Entry | undefined {
  try {
    const [checksum, text = ""] = readFileSync(join(slot, ENTRY_FILE), "utf8").split("\n");
    return checksum === hashOf(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

function compiledIn(slot: string, { generation, record }: Entry): Compiled {
  return { folder: join(slot, generation), record, entryFile: join(slot, ENTRY_FILE) };
}

/** Makes the next start compile again. */
export function forgetCompiled({ entryFile }: Compiled): void {
  try {
    if (entryFile) rmSync(entryFile);
  } catch {
    // Another start removed it, or the cache has become read-only; the error being reported matters more.
  }
}

function removeOldGenerations(slot: string, justReplaced: string | undefined): void {
  for (const name of readdirSync(slot)) {
    if (name === justReplaced) utimesSync(join(slot, name), new Date(), new Date());
    const changedAt = statSync(join(slot, name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - changedAt > GENERATION_KEPT_MS) rmSync(join(slot, name), { recursive: true, force: true });
  }
}
