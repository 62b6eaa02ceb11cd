import { join } from "node:path";
import type { Part, ToolAccess, ToolGaps } from "../core/extension/events.js";
import { identityOf } from "../core/extension/process-lock.js";
import { makePrivateFolder, readRecord, writeRecord } from "../core/extension/state-files.js";
import type { Capabilities } from "../core/protocol/wire.js";
import { HEALTHY_MS } from "../core/util/backoff.js";
import { isRunning } from "../core/util/processes.js";
import { leaveNotice, removeNotice } from "./notices.js";
import { type Trouble, withOutcome } from "./troubles.js";

const FORMAT = 1;
export const CRASH_LOOP_FAILURES = 3;
const NEEDS_INSTALL = /NODE_MODULE_VERSION|ERR_DLOPEN_FAILED|Cannot find (module|package)/;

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
  /** Tells that process from a later one with its number, here or on another machine. Release 0.1.0 did not record it. */
  parentIdentity?: string;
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
  /** The owner has been told of this crash loop, or will be. Only a minute of health ends the loop. */
  isLoopNoticed?: boolean;
  troubles?: Trouble[];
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
    const parent = { parent: process.ppid, parentIdentity: identify(process.ppid, stateFolder) };
    const hasSameHost = earlier?.parent === parent.parent && isIdentity(earlier, parent.parentIdentity);
    // The host kills an extension only when it stops itself. So if the same host starts it again, something else did.
    if (earlier && !earlier.hasEnded && hasSameHost) {
      this.killed = earlier.pid;
      earlier = { ...earlier, ...failed(earlier, KILLED) };
    }
    const isSame = earlier?.release === given.release && earlier.settingsStamp === given.settingsStamp;
    const failuresInARow = isSame ? (earlier?.failuresInARow ?? 0) : 0;
    // An owner who has changed something needs no news of how it was before.
    const isWithdrawn = !isSame && removeNotice(stateFolder, "crash-loop");
    const startedAt = new Date().toISOString();
    this.#run = {
      ...{ pid: process.pid, ...parent, node: process.execPath, ...given },
      parentSince: hasSameHost ? earlier?.parentSince : startedAt,
      startedAt,
      lastFailure: earlier?.lastFailure,
      failuresInARow,
      isLoopNoticed:
        (earlier?.isLoopNoticed && !isWithdrawn) ||
        (failuresInARow >= CRASH_LOOP_FAILURES && leaveNotice(stateFolder, "crash-loop")),
    };
    this.#save();
  }

  /** When the host first started this extension, in milliseconds since 1970, or 0 when that is not known. */
  get hostStartedAt(): number {
    return Date.parse(this.#run.parentSince ?? "") || 0;
  }

  registered(capabilities: Capabilities): void {
    // Health is written down as it comes, since the host's SIGKILL leaves no chance to do so later.
    if (!this.#run.capabilities) setTimeout(() => this.#becameHealthy(), HEALTHY_MS).unref();
    this.#run.capabilities = capabilities;
    this.#save();
  }

  /** Notes that a part has failed or, with no `failure`, has worked. One that goes on working costs no write. */
  note(part: Part, name: string, failure: string | undefined): void {
    const earlier = this.#run.troubles ?? [];
    this.#run.troubles = withOutcome(earlier, part, name, failure);
    if (this.#run.troubles !== earlier) this.#save();
  }

  knows(tools: ToolAccess[], toolGaps: ToolGaps): void {
    Object.assign(this.#run, { tools, toolGaps });
    this.#save();
  }

  ended(failure: string | undefined): void {
    Object.assign(this.#run, { hasEnded: true }, failure ? failed(this.#run, failure) : { failuresInARow: 0 });
    this.#save();
  }

  #becameHealthy(): void {
    Object.assign(this.#run, { failuresInARow: 0, isLoopNoticed: false });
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

/** Whether the process that started this run is still there. */
export function hasItsHost(run: Run, stateFolder: string): boolean {
  return isRunning(run.parent) && isIdentity(run, identify(run.parent, stateFolder));
}

function isIdentity({ parentIdentity }: Run, identity: string | undefined): boolean {
  return parentIdentity === undefined || parentIdentity === identity;
}

function identify(pid: number, stateFolder: string): string | undefined {
  try {
    makePrivateFolder(stateFolder);
    return identityOf(pid, stateFolder);
  } catch {
    return undefined;
  }
}

function failed(run: Run, reason: string): Pick<Run, "lastFailure" | "failuresInARow"> {
  const lastFailure = { time: new Date().toISOString(), reason, hadRegistered: run.capabilities !== undefined };
  return { lastFailure, failuresInARow: run.failuresInARow + 1 };
}

/** What `golem status` and the owner's chat say of an extension that fails. */
export function describeFailure(name: string, failure: Failure, times: number): { problem: string; fix: string } {
  const once = failure.hadRegistered ? "has crashed" : "failed to start";
  const change = NEEDS_INSTALL.test(failure.reason)
    ? `Install it again with \`golem upgrade ${name} --force\`.`
    : `If a setting is wrong, change it with \`golem config ${name}\`. If not, upgrade it, roll it back or uninstall it.`;
  return {
    problem: `${name} ${times > 1 ? `has failed ${times} times in a row` : once}: ${failure.reason}`,
    fix: `${change} To read more: golem logs ${name}`,
  };
}
