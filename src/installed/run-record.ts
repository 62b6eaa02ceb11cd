import { join } from "node:path";
import type { ToolAccess, ToolGaps } from "../core/extension/events.js";
import { readRecord, writeRecord } from "../core/extension/state-files.js";
import type { Capabilities } from "../core/protocol/wire.js";
import { HEALTHY_MS } from "../core/util/backoff.js";

const FORMAT = 1;

export const KILLED = "it was killed, or crashed in native code. It may have run out of memory.";

interface Failure {
  time: string;
  reason: string;
  hadRegistered: boolean;
}

/** The latest run of an installed extension, for `golem status`. */
export interface Run {
  pid: number;
  /** The host's process. */
  parent: number;
  /** When the host's process first started this extension. Release 0.1.0 did not record it. */
  parentSince?: string;
  node: string;
  release: string;
  /** Changes when settings.env does. */
  settingsStamp: string;
  /** The names of the declared settings that the host's environment has. */
  fromEnvironment: string[];
  startedAt: string;
  /** What the extension last registered with the host. */
  capabilities?: Capabilities;
  tools?: ToolAccess[];
  toolGaps?: ToolGaps;
  hasEnded?: boolean;
  /** The latest failure, of this run or of any before it. */
  lastFailure?: Failure;
  /** The count starts again after a minute of health, and with another release or other settings. */
  failuresInARow: number;
}

const fileIn = (stateFolder: string): string => join(stateFolder, "run.json");

export function readRun(stateFolder: string): Run | undefined {
  return readRecord(fileIn(stateFolder), FORMAT);
}

/** Keeps the record of this process's run. It never throws. */
export class RunRecorder {
  /** The process before this one, if it had no chance to record its own end. */
  readonly killed: number | undefined;
  readonly #stateFolder: string;
  readonly #run: Run;

  constructor(stateFolder: string, given: Pick<Run, "release" | "settingsStamp" | "fromEnvironment">) {
    this.#stateFolder = stateFolder;
    let earlier = readableRun(stateFolder);
    // The host kills an extension only when it stops itself. So if the same host starts it again, something else did.
    if (earlier && !earlier.hasEnded && earlier.parent === process.ppid) {
      this.killed = earlier.pid;
      earlier = { ...earlier, ...failed(earlier, KILLED) };
    }
    const isSame = earlier?.release === given.release && earlier.settingsStamp === given.settingsStamp;
    const startedAt = new Date().toISOString();
    this.#run = {
      ...{ pid: process.pid, parent: process.ppid, node: process.execPath, ...given },
      parentSince: earlier?.parent === process.ppid ? earlier.parentSince : startedAt,
      startedAt,
      lastFailure: earlier?.lastFailure,
      failuresInARow: isSame ? (earlier?.failuresInARow ?? 0) : 0,
    };
    this.#save();
  }

  /** When the host first started this extension, in milliseconds since 1970, or 0 when that is not known. */
  get hostStartedAt(): number {
    return Date.parse(this.#run.parentSince ?? "") || 0;
  }

  registered(capabilities: Capabilities): void {
    this.#run.capabilities = capabilities;
    this.#save();
  }

  knows(tools: ToolAccess[], toolGaps: ToolGaps): void {
    Object.assign(this.#run, { tools, toolGaps });
    this.#save();
  }

  ended(failure: string | undefined): void {
    Object.assign(this.#run, { hasEnded: true }, failure ? failed(this.#run, failure) : { failuresInARow: 0 });
    this.#save();
  }

  #save(): void {
    try {
      writeRecord(fileIn(this.#stateFolder), FORMAT, this.#run);
    } catch {
      // The extension must run even if its record cannot be written.
    }
  }
}

/** As `readRun`, but gives `undefined` for a record that cannot be read. */
export function readableRun(stateFolder: string): Run | undefined {
  try {
    return readRun(stateFolder);
  } catch {
    return undefined;
  }
}

function failed(run: Run, reason: string): Pick<Run, "lastFailure" | "failuresInARow"> {
  const failuresInARow = wasHealthy(run) ? 1 : run.failuresInARow + 1;
  const hadRegistered = run.capabilities !== undefined;
  return { lastFailure: { time: new Date().toISOString(), reason, hadRegistered }, failuresInARow };
}

export function wasHealthy({ startedAt }: Run): boolean {
  return Date.now() - Date.parse(startedAt) > HEALTHY_MS;
}
