import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Script } from "node:vm";
import { replaceFile } from "../core/util/replace-file.js";

// Compiling the core is a sixth of a start. Node 20 cannot keep an ES module's compiled code, so the build makes the core
// a script, and the module that stands for it runs that with this file's help.

const CHECKSUM_BYTES = 32;

export interface CachedScript {
  /** What the script's last expression gave. */
  value: unknown;
  /** Keeps the code that V8 has compiled so far, unless it came from the cache. */
  save(): void;
}

/** Runs a script of this package's `dist`, with V8's compiled code from an earlier run if there is any. */
export function runCached(file: string): CachedScript {
  const source = readFileSync(file, "latin1");
  const cacheFile = cacheFileOf(file);
  // V8 compares only the source's length, and would crash on damaged code. The script's name holds a hash of its text.
  const checksumOf = (code: Buffer): Buffer => createHash("sha256").update(basename(file)).update(code).digest();
  let cachedData: Buffer | undefined;
  try {
    const stored = readFileSync(cacheFile);
    const code = stored.subarray(CHECKSUM_BYTES);
    if (checksumOf(code).equals(stored.subarray(0, CHECKSUM_BYTES))) cachedData = code;
  } catch {
    // There is none yet.
  }
  const script = new Script(source, { filename: file, cachedData });
  let isCached = cachedData !== undefined && !script.cachedDataRejected;
  function save(): void {
    // An extension that was removed while it ran must not get its folders back.
    if (isCached || !existsSync(file)) return;
    isCached = true;
    try {
      mkdirSync(dirname(cacheFile), { recursive: true });
      const code = script.createCachedData();
      replaceFile(cacheFile, Buffer.concat([checksumOf(code), code]));
    } catch {
      // A package that cannot be written to starts a little later.
    }
  }
  return { value: script.runInThisContext(), save };
}

/** The cache gets run, so it lies where only those can write who could change this package too. */
function cacheFileOf(file: string): string {
  const root = join(file, "..", "..");
  const packages = basename(dirname(root)) === "node_modules" ? dirname(root) : join(root, "node_modules");
  return join(packages, ".cache", "golem", `core-${process.versions.v8}-${process.arch}`);
}
