import { statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { SetupError } from "../../core/protocol/errors.js";
import { describeThrown } from "../../core/util/thrown.js";
import { stampOfFile } from "../../start/modules/fingerprint.js";
import type { Snapshot, ToSupervisor } from "../../start/supervision.js";
import { CompilerProcess } from "../compile/compile.js";
import { ExtensionProcess, type Launch } from "./extension-process.js";

type Message<Type> = Extract<ToSupervisor, { type: Type }>;

interface Standby {
  process: ExtensionProcess;
  launch: Launch;
  manifestStamp: string | undefined;
  loaded?: Message<"standing-by">;
}

/** The first call to a new version, and the old version's end, come first. */
const STANDBY_DELAY_MS = 250;

/** Makes an extension's reloads quick: it keeps the compiler running, and has the next process waiting. */
export class WarmStarts {
  readonly #compilers = new Map<string, CompilerProcess>();
  /** The folders of compiled code that each running process has been given. */
  readonly #folders = new Map<ExtensionProcess, string[]>();
  readonly #lastGood: () => Snapshot | undefined;
  #standby: Standby | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** The latest start from disk. */
  #latest: Launch | undefined;
  /** A copy of the first release would take a standby for a start like any other. */
  #canStandBy = false;

  constructor(lastGood: () => Snapshot | undefined) {
    this.#lastGood = lastGood;
  }

  /** The first start uses the cache, since a compiler that has only just started is no quicker. */
  start(given: Launch): ExtensionProcess {
    if (given.snapshot) return this.#spawn(given, foldersOf(given.snapshot));
    const launch: Launch = { ...given, live: this.#latest && "live" };
    this.#latest = launch;
    this.#canStandBy = false;
    clearTimeout(this.#timer);
    const standby = this.#standby;
    this.#standby = undefined;
    if (!standby || !this.#folders.has(standby.process) || !isUsable(standby, launch)) {
      void standby?.process.kill();
      return this.#spawn(launch, []);
    }
    standby.process.begin(this.#answering(launch, () => standby.process));
    return standby.process;
  }

  /** Call it when no start is under way. */
  prepareNext(): void {
    const launch = this.#latest;
    clearTimeout(this.#timer);
    if (!launch || this.#standby || !this.#canStandBy || !loadsPlainly(launch)) return;
    this.#timer = setTimeout(() => {
      const onMessage = (message: ToSupervisor): void => {
        if (message.type === "standing-by") standby.loaded = message;
      };
      const manifestStamp = stampOfManifest(launch);
      const process = this.#spawn({ ...launch, live: "standby", onMessage }, []);
      const standby: Standby = { process, launch, manifestStamp };
      this.#standby = standby;
    }, STANDBY_DELAY_MS);
  }

  /** The compiled code is removed, once the processes that run from it have `ended`. */
  async close(ended: Promise<unknown>): Promise<void> {
    this.#latest = undefined;
    clearTimeout(this.#timer);
    await Promise.all([this.#standby?.process.kill(), ended]);
    await Promise.all([...this.#compilers.values()].map((compiler) => compiler.close()));
  }

  #spawn(launch: Launch, folders: string[]): ExtensionProcess {
    const running: ExtensionProcess = new ExtensionProcess(this.#answering(launch, () => running));
    this.#folders.set(running, folders);
    void running.exited.then(() => this.#folders.delete(running));
    return running;
  }

  #answering(launch: Launch, process: () => ExtensionProcess): Launch {
    return {
      ...launch,
      onMessage: (message) => {
        if (["compile", "compiled", "files-read"].includes(message.type)) this.#canStandBy = true;
        if (message.type === "compile") void this.#compile(message, process(), launch);
        launch.onMessage?.(message);
      },
    };
  }

  async #compile({ request, compiler }: Message<"compile">, asker: ExtensionProcess, launch: Launch): Promise<void> {
    // The extension's copy of this package may be upgraded meanwhile.
    const key = JSON.stringify([request.root, compiler, stampOfFile(compiler)]);
    const kept = this.#compilers.get(key) ?? new CompilerProcess(compiler);
    this.#compilers.set(key, kept);
    try {
      const compiled = await kept.compileToDisk(request, () => ({
        inUse: [...this.#folders.values(), foldersOf(this.#lastGood())].flat(),
        isWhole: !loadsPlainly(launch),
      }));
      this.#folders.get(asker)?.push(compiled.folder);
      asker.tell({ type: "compilation", compiled });
    } catch (error) {
      const files = error instanceof SetupError ? error.files : undefined;
      asker.tell({ type: "compilation", problem: files ? (error as Error).message : describeThrown(error), files });
    }
  }
}

function foldersOf(snapshot: Snapshot | undefined): string[] {
  return [...(snapshot?.modules.packages.values() ?? [])].map(({ folder }) => folder);
}

function stampOfManifest({ folder }: Launch): string | undefined {
  return stampOfFile(join(folder, "package.json"));
}

/** Whether it would run just as a process that was spawned now. */
function isUsable({ loaded, launch, manifestStamp }: Standby, wanted: Launch): boolean {
  const isSame = launch.sharesTerminal === wanted.sharesTerminal && isDeepStrictEqual(launch.env, wanted.env);
  if (!loaded || !isSame || manifestStamp !== stampOfManifest(wanted)) return false;
  const changedAt = (file: string): number => statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? Infinity;
  return loaded.files.every((file) => changedAt(file) < loaded.since + 1);
}

/** A debugger must see each script as it loads, and `--preserve-symlinks` would load a linked file twice. */
function loadsPlainly({ inspect, env }: Launch): boolean {
  const hasFlag = /--(inspect|preserve-symlinks)/.test(env.NODE_OPTIONS ?? "");
  return !(inspect || hasFlag || env.VSCODE_INSPECTOR_OPTIONS || env.NODE_PRESERVE_SYMLINKS);
}
