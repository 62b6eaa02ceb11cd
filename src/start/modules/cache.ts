import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { cacheFolders } from "../../core/environment/cache-folders.js";
import { COMPILER_FILE, SDK_ROOT } from "../../core/environment/own-package.js";
import type { Environment } from "../../core/environment/settings.js";
import { makePrivateFolder } from "../../core/extension/state-files.js";
import { SetupError } from "../../core/protocol/errors.js";
import { hashOf, stampOfFile } from "../../core/util/hash.js";
import { isRunning } from "../../core/util/processes.js";
import { describeThrown } from "../../core/util/thrown.js";
import { hashOfInput } from "./fingerprint.js";
import { type BuildRecord, type Compilation, type CompileRequest, hasWholeCode } from "./record.js";

/** Compiled code on disk, ready to import. */
export interface Compiled {
  folder: string;
  record: BuildRecord;
  /** The file by which the cache finds it. A `dist` has none, and neither has what `golem dev` keeps for itself. */
  entryFile?: string;
}

interface Entry extends Omit<Compilation, "files"> {
  generation: string;
}

const ENTRY_FILE = "current";
/** A process that runs from a generation has a file of this name in the slot, since it may yet import a piece of it. */
const HOLD = /^(g\w+)\.(\d+)$/;
/** Besides those that are held. Another start may be filling one, or be about to hold it. */
const NEWEST_KEPT = 4;
const UNFINISHED_KEPT_MS = 2000;

export function readCache(request: CompileRequest, env?: Environment): Compiled | undefined {
  const { root } = request;
  for (const slot of slotsFor(request, env)) {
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
export function writeCache(request: CompileRequest, { files, ...rest }: Compilation, env?: Environment): Compiled {
  return storeIn(slotsFor(request, env), (slot) => {
    const folder = mkdtempSync(join(slot, "g"));
    try {
      writeFiles(folder, files);
      const entry: Entry = { ...rest, generation: basename(folder) };
      const text = JSON.stringify(entry);
      writeFileSync(join(folder, ENTRY_FILE), `${hashOf(text)}\n${text}`);
      renameSync(join(folder, ENTRY_FILE), join(slot, ENTRY_FILE));
      removeOldGenerations(slot);
      return compiledIn(slot, entry);
    } catch (error) {
      rmSync(folder, { recursive: true, force: true });
      throw error;
    }
  });
}

/** Makes each folder in turn, until `store` succeeds in one. */
export function storeIn<Value>(folders: Iterable<string>, store: (folder: string) => Value): Value {
  let failure: unknown;
  for (const folder of folders) {
    try {
      makePrivateFolder(folder);
      return store(folder);
    } catch (error) {
      failure = error;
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

function* slotsFor({ root, entries, tools, isForVite }: CompileRequest, env?: Environment): Generator<string> {
  const compiler = join(SDK_ROOT, COMPILER_FILE);
  const key = hashOf(JSON.stringify([root, entries, tools, isForVite, compiler, stampOfFile(compiler)]));
  for (const folder of cacheFolders(root, env)) yield join(folder, key);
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

/** Keeps the code in the cache for as long as this process runs. */
export function holdCompiled({ folder, entryFile }: Compiled): void {
  if (!entryFile) return;
  const hold = `${folder}.${process.pid}`;
  try {
    writeFileSync(hold, "");
    process.on("exit", () => rmSync(hold, { force: true }));
  } catch {
    // Nothing is removed from a cache that cannot be written.
  }
}

function removeOldGenerations(slot: string): void {
  const names = readdirSync(slot).filter((name) => name !== ENTRY_FILE);
  const holds = names.map((name) => HOLD.exec(name)).filter((hold) => hold !== null);
  const held = holds.flatMap(([name, generation, pid]) => (isRunning(Number(pid)) ? [name, generation] : []));
  const age = (name: string): number =>
    Date.now() - (statSync(join(slot, name), { throwIfNoEntry: false })?.mtimeMs ?? 0);
  const newest = names
    .filter((name) => !HOLD.test(name))
    .sort((a, b) => age(a) - age(b))
    .filter((name, index) => index < NEWEST_KEPT || age(name) < UNFINISHED_KEPT_MS);
  const kept = new Set([...held, ...newest]);
  for (const name of names) if (!kept.has(name)) rmSync(join(slot, name), { recursive: true, force: true });
}
