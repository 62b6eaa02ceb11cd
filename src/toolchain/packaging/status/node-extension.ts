import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { recordsIn } from "../../../core/extension/state-files.js";
import { labelOf } from "../../../features/oauth/settings.js";
import { loginCommand, loginsIn } from "../../../features/oauth/store.js";
import { readTasks } from "../../../features/tasks/records.js";
import { stampOf } from "../../../installed/changes.js";
import type { RunningProcess } from "../../../installed/processes.js";
import { type Run, readRun, wasHealthy } from "../../../installed/run-record.js";
import { settingsFileIn } from "../../../installed/settings-file.js";
import { describeFailedUpgrade, failedUpgradeFile, readFailedUpgrade } from "../../../installed/upgrade.js";
import { settingStates } from "../install/config.js";
import { stateFolderOf } from "../install/host-conf.js";
import {
  awaitsRemoval,
  type Copy,
  type InstalledExtension,
  readInstalled,
  runningCopies,
} from "../install/installed.js";
import { type ExtensionReport, offersIn, type Problem } from "./extension-status.js";

const CRASH_LOOP_FAILURES = 3;

/** An extension that `golem install` made. `processes` is left out where they cannot be listed. */
export function inspectNodeExtension(folder: string, processes: RunningProcess[] | undefined): ExtensionReport {
  const copies = processes && runningCopies(folder, processes);
  const running = { running: copies ? copies.length > 0 : null, pid: copies?.[0]?.pid ?? null };
  if (awaitsRemoval(folder)) return { status: running, problems: [describeRemoval(basename(folder), running.pid)] };
  const installed = readInstalled(folder);
  const { name, release, hasWrapper } = installed;
  const stateFolder = stateFolderOf(name);
  const run = hasWrapper ? readRun(stateFolder) : undefined;
  const currentRun = run?.release === release ? run : undefined;
  const isLive = Boolean(copies?.some(({ pid }) => pid === currentRun?.pid));
  const hasSameSettings = currentRun?.settingsStamp === stampOf(settingsFileIn(stateFolder));
  const crashLoop = Boolean(currentRun && hasSameSettings && isCrashLoop(currentRun, isLive));
  const capabilities = currentRun?.capabilities ?? installed.capabilities;
  // Format 1 leaves no record of the host's environment, but would not be running without its settings.
  const missing = !hasWrapper && copies?.length ? [] : settingStates(installed).filter(({ isMissing }) => isMissing);
  const missingSettings = missing.map((setting) => setting.name);
  const lastFailure = run?.lastFailure ? { time: run.lastFailure.time, reason: run.lastFailure.reason } : null;
  return {
    status: {
      version: installed.version ?? null,
      ...running,
      upgrading: copies ? copies.some((copy) => copy.release !== release) : null,
      // An extension that has never started may have tools that pyproject.toml leaves out, such as an MCP server's.
      ...(capabilities ? offersIn(capabilities) : { tools: null }),
      tasks: readTasks(join(stateFolder, "tasks")).map(({ id, tool, startedAt, state, progress }) => ({
        id,
        tool,
        startedAt,
        state,
        progress,
      })),
      waitingEvents: recordsIn(join(stateFolder, "events")).length,
      missingSettings,
      lastFailure,
      crashLoop: hasWrapper ? crashLoop : null,
    },
    problems: [
      ...findMissingSettings(installed, missingSettings),
      ...(crashLoop && missing.length === 0 ? [describeCrashLoop(name, currentRun as Run)] : []),
      ...findFailedUpgrade(name, stateFolder),
      ...findNeededLogins(name, stateFolder),
      ...findMissingNode(installed, currentRun),
      ...findOutdatedCopies(installed, copies ?? []),
    ],
  };
}

/** A run that has got further than the last one, or lasted a minute, may be the end of the loop. */
function isCrashLoop(run: Run, isLive: boolean): boolean {
  const hasGotFurther = run.capabilities !== undefined && !run.lastFailure?.hadRegistered;
  const hasRecovered = !run.hasEnded && (hasGotFurther || (isLive && wasHealthy(run)));
  return run.failuresInARow >= CRASH_LOOP_FAILURES && !hasRecovered;
}

function describeRemoval(name: string, pid: number | null): Problem {
  return {
    problem: `${name} was uninstalled while it ran, and its files are still there.`,
    fix: pid
      ? `They are deleted when that process has ended. To end it now: kill ${pid}`
      : `Run again: golem uninstall ${name}`,
  };
}

function describeCrashLoop(name: string, { failuresInARow }: Run): Problem {
  return {
    problem: `${name} has failed ${failuresInARow} times in a row.`,
    fix: `Read why: golem logs ${name}`,
  };
}

function findFailedUpgrade(name: string, stateFolder: string): Problem[] {
  const failed = readFailedUpgrade(stateFolder);
  if (!failed) return [];
  const fix = `Mend that, and install it again with --force. To stay with this version, delete ${failedUpgradeFile(stateFolder)}`;
  return [{ problem: describeFailedUpgrade(name, failed), fix }];
}

function findNeededLogins(extension: string, stateFolder: string): Problem[] {
  const needed = loginsIn(join(stateFolder, "logins")).filter(({ wanted }) => wanted);
  return needed.map(({ kind, server: name }) => ({
    problem: `${labelOf({ kind, name })} of ${extension} needs a login.`,
    fix: `Run: ${loginCommand(name, { extension })}`,
  }));
}

function findMissingSettings({ name, hasWrapper }: InstalledExtension, missing: string[]): Problem[] {
  if (missing.length === 0) return [];
  const command = `golem config ${name} ${missing.join(" ")}`;
  return [
    {
      problem: `${name} cannot start without ${missing.join(", ")}.`,
      fix: `Unless the host's own environment has ${missing.length > 1 ? "them" : "it"}, ${hasWrapper ? "run" : "install it again with --force, and run"}: ${command}`,
    },
  ];
}

function findMissingNode({ name, node }: InstalledExtension, run: Run | undefined): Problem[] {
  // The launcher falls back on the host's PATH, and a run shows what it found there.
  if (existsSync(node) || (run && existsSync(run.node))) return [];
  return [
    {
      problem: `${name} was installed with the Node.js at ${node}, which has gone. It starts only if node is on the host's PATH.`,
      fix: "Install it again with `golem install --force`.",
    },
  ];
}

function findOutdatedCopies({ name, release }: InstalledExtension, copies: Copy[]): Problem[] {
  return copies
    .filter((copy) => copy.release !== release && !copy.hasWrapper)
    .map(({ pid }) => ({
      problem: `${name} still runs its earlier version, which cannot notice an upgrade.`,
      fix: `End that process, and the host starts the new version: kill ${pid}`,
    }));
}
