import { lstatSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { readHostConf } from "../../../core/environment/host-conf.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { listProcesses, type RunningProcess } from "../../../installed/processes.js";
import { extensionNames, extensionsFolder, hasMarker, isInstalled } from "../install/layout.js";
import {
  findSharedChannels,
  findSharedNames,
  findStrandedEvents,
  findTooManyTools,
  findUnofferedProviders,
} from "./conflicts.js";
import {
  type ExtensionReport,
  type ExtensionStatus,
  type Inspected,
  type Offer,
  type Problem,
  UNKNOWN,
} from "./extension-status.js";
import { inspectNodeExtension } from "./node-extension.js";
import { inspectPyproject } from "./pyproject.js";
import { findStopped } from "./stopped.js";

const REFUSED_NAME = "the host answered 409";

export interface Status {
  extensions: ExtensionStatus[];
  problems: Problem[];
}

/** Reads files and the list of processes. It asks the host nothing, and starts no extension. */
export function readStatus(): Status {
  const processes = listProcesses();
  const inspected = extensionNames().map((name) => inspect(join(extensionsFolder(), name), processes));
  const extensions = inspected.map(({ status }) => ({
    ...status,
    bytes: sizeOf(join(extensionsFolder(), status.name)),
  }));
  const problems = [
    ...(processes ? findStopped(inspected, processes) : []),
    ...inspected.flatMap((report) => ownProblems(report, extensions)),
    ...findSettingProblems(extensions),
    ...findSharedNames(extensions),
    ...findTooManyTools(extensions),
    ...findStrandedEvents(extensions),
  ];
  return { extensions, problems };
}

/** Leaves out the host's refusal of a name that two extensions have, since that is a problem of them both. */
function ownProblems({ status, failure, problems }: Inspected, all: Offer[]): Problem[] {
  const isShared = (other: Offer): boolean => other.name !== status.name && findSharedNames([status, other]).length > 0;
  const isSaid = failure?.problem.includes(REFUSED_NAME) && all.some(isShared);
  return failure && !isSaid ? [failure, ...problems] : problems;
}

/** What an extension that was just installed has made wrong among them all. */
export function conflictsOf(name: string): Problem[] {
  const all = extensionNames().map((other) => inspect(join(extensionsFolder(), other), undefined).status);
  const among = (extensions: Offer[]): Problem[] => [
    ...findSharedNames(extensions),
    ...findSharedChannels(extensions),
    ...findTooManyTools(extensions),
  ];
  const without = among(all.filter((extension) => extension.name !== name)).map(({ problem }) => problem);
  return among(all).filter(({ problem }) => !without.includes(problem));
}

function inspect(folder: string, processes: RunningProcess[] | undefined): Inspected {
  const name = basename(folder);
  const kind = hasMarker(folder) ? "node" : "python";
  const declared = inspectPyproject(folder);
  let found: ExtensionReport;
  try {
    found =
      kind === "node" && isInstalled(folder) ? inspectNodeExtension(folder, processes) : inspectPython(name, processes);
  } catch (error) {
    found = { status: { tools: null }, problems: [unreadable(name, error)], cannotRun: true };
  }
  return {
    ...found,
    cannotRun: found.cannotRun || declared.problems.length > 0,
    status: { name, kind, ...UNKNOWN, ...declared.status, ...found.status },
    problems: [...declared.problems, ...found.problems],
  };
}

function inspectPython(name: string, processes: RunningProcess[] | undefined): ExtensionReport {
  const isIt = ({ command, cwd }: RunningProcess): boolean =>
    `${command} `.includes(` -m golem --name ${name} `) && (cwd === "" || basename(cwd) === name);
  const pid = processes?.find(isIt)?.pid ?? null;
  return { status: { running: processes ? pid !== null : null, pid }, problems: [] };
}

function findSettingProblems(extensions: ExtensionStatus[]): Problem[] {
  try {
    // A host that has never run has no settings to judge.
    const conf = readHostConf();
    return conf ? findUnofferedProviders(conf, extensions) : [];
  } catch (error) {
    return [unreadable("The host's settings", error)];
  }
}

/** One file that cannot be read must not hide the rest. Its error says the fix. */
function unreadable(subject: string, error: unknown): Problem {
  if (!(error instanceof SetupError)) throw error;
  return { problem: `${subject} cannot be read.`, fix: error.message };
}

/** Links are not followed, and what is deleted meanwhile or cannot be read counts for nothing. */
function sizeOf(folder: string): number {
  try {
    return readdirSync(folder, { withFileTypes: true }).reduce((sum, entry) => {
      const path = join(folder, entry.name);
      return sum + (entry.isDirectory() ? sizeOf(path) : (lstatSync(path, { throwIfNoEntry: false })?.size ?? 0));
    }, 0);
  } catch {
    return 0;
  }
}
