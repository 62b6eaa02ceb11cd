import { statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { SetupError } from "../../core/protocol/errors.js";
import { stampOfFile } from "../../core/util/hash.js";
import type { CompileRequest } from "../../start/modules/record.js";
import { CompilerProcess } from "../compile/compile.js";
import type { Version } from "./protocol.js";
import type { SupervisedSetup } from "./supervised-process.js";
import { readVersion, SupervisedProcess } from "./supervised-process.js";

/** A process that waits for the next version, and has loaded the present one without running it. */
interface Standby {
  process: SupervisedProcess;
  setup: SupervisedSetup;
  manifestStamp: string | undefined;
  /** The files that the process has loaded, beginning at the time `since`. */
  loaded?: { files: string[]; since: number };
}

/** The first call to a new version, and the old version's end, come first. */
const STANDBY_DELAY_MS = 250;

/** Makes an extension's reloads quick: it keeps the compiler running, and has the next process waiting. */
export class WarmStarts {
  /** By the root of a package. */
  readonly #compilers = new Map<string, CompilerProcess>();
  /** The folders of compiled code that each running process has been given. */
  readonly #folders = new Map<SupervisedProcess, string[]>();
  readonly #standbys = new WeakSet<SupervisedProcess>();
  readonly #lastGood: () => Version | undefined;
  /** What a kept compiler has compiled for a start, and the cache does not have yet. */
  readonly #uncached = new Map<string, CompileRequest>();
  #standby: Standby | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** Of the latest start from disk. */
  #latest: SupervisedSetup | undefined;

  constructor(lastGood: () => Version | undefined) {
    this.#lastGood = lastGood;
  }

  /** Starts a version, or else what is on disk. */
  start(setup: SupervisedSetup, version: Version | undefined): SupervisedProcess {
    if (version) return this.#spawn(setup, foldersOf(version)).start(version);
    const isFirst = this.#latest === undefined;
    this.#latest = setup;
    clearTimeout(this.#timer);
    const standby = this.#standby;
    this.#standby = undefined;
    const isReady = standby && this.#folders.has(standby.process) && isUsable(standby, setup);
    if (!isReady) void standby?.process.kill();
    const running = isReady ? standby.process : this.#spawn(setup, []);
    // The first start uses the cache, since a compiler that has only just started is no quicker.
    return running.start(isFirst ? readVersion(setup) : this.#compileFor(running, setup, true), setup);
  }

  wasStandby(running: SupervisedProcess): boolean {
    return this.#standbys.has(running);
  }

  /** Call it when no start is under way. */
  prepareNext({ isBroken }: { isBroken: boolean }): void {
    const setup = this.#latest;
    clearTimeout(this.#timer);
    // Code that failed to load may lack a package, whose arrival would not outdate the cache.
    if (isBroken) this.#uncached.clear();
    // `golem call` in another terminal then need not compile.
    for (const [root, request] of this.#uncached)
      this.#compilers
        .get(root)
        ?.compileToCache(request)
        .catch(() => {});
    this.#uncached.clear();
    if (setup && !this.#standby && loadsPlainly(setup))
      this.#timer = setTimeout(() => void this.#standBy(setup), STANDBY_DELAY_MS);
  }

  /** The compiled code is removed, once the processes that run from it have `ended`. */
  async close(ended: Promise<unknown>): Promise<void> {
    this.#latest = undefined;
    clearTimeout(this.#timer);
    await Promise.all([this.#standby?.process.kill(), ended]);
    await Promise.all([...this.#compilers.values()].map((compiler) => compiler.close()));
  }

  async #standBy(setup: SupervisedSetup): Promise<void> {
    const manifestStamp = stampOfManifest(setup);
    const process = this.#spawn(setup, []);
    const standby: Standby = { process, setup, manifestStamp };
    this.#standby = standby;
    this.#standbys.add(process);
    // Code that does not compile has been reported by the start before this one.
    const version = await this.#compileFor(process, setup, false).catch(() => undefined);
    const since = Date.now();
    const files = await process.remote.preload(version?.modules);
    // Node would remember a failure to load, even after a mend.
    if (files) standby.loaded = { files, since };
    else await process.kill();
  }

  #spawn(setup: SupervisedSetup, folders: string[]): SupervisedProcess {
    const running = new SupervisedProcess(setup);
    this.#folders.set(running, folders);
    void running.exited.then(() => this.#folders.delete(running));
    return running;
  }

  #compileFor(running: SupervisedProcess, setup: SupervisedSetup, isForStart: boolean): Promise<Version> {
    return readVersion(setup, async (request) => {
      if (!this.#latest) throw new SetupError("the compiler has been closed.");
      const compiler = this.#compilers.get(request.root) ?? new CompilerProcess(setup.env);
      this.#compilers.set(request.root, compiler);
      const compiled = await compiler.compileToDisk(request, () => ({
        inUse: [...this.#folders.values(), foldersOf(this.#lastGood())].flat(),
        isWhole: !loadsPlainly(setup),
      }));
      this.#folders.get(running)?.push(compiled.folder);
      if (isForStart) this.#uncached.set(request.root, request);
      return compiled;
    });
  }
}

function foldersOf(version: Version | undefined): string[] {
  return [...(version?.modules.packages.values() ?? [])].map(({ folder }) => folder);
}

function stampOfManifest({ folder }: SupervisedSetup): string | undefined {
  return stampOfFile(join(folder, "package.json"));
}

/** Whether the standby would run just as a process that was spawned now. */
function isUsable({ loaded, setup, manifestStamp }: Standby, wanted: SupervisedSetup): boolean {
  const isSame = setup.sharesTerminal === wanted.sharesTerminal && isDeepStrictEqual(setup.env, wanted.env);
  if (!loaded || !isSame || manifestStamp !== stampOfManifest(wanted)) return false;
  const changedAt = (file: string): number => statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? Infinity;
  return loaded.files.every((file) => changedAt(file) < loaded.since + 1);
}

/** A debugger must see each script as it loads, and `--preserve-symlinks` would load a linked file twice. */
function loadsPlainly({ inspect, env }: SupervisedSetup): boolean {
  const hasFlag = /--(inspect|preserve-symlinks)/.test(env.NODE_OPTIONS ?? "");
  return !(inspect || hasFlag || env.VSCODE_INSPECTOR_OPTIONS || env.NODE_PRESERVE_SYMLINKS);
}
