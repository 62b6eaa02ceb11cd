import { existsSync, lstatSync, readdirSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { recordsIn } from "../../../core/extension/state-files.js";
import { labelOf } from "../../../features/oauth/settings.js";
import { loginCommand, loginsIn } from "../../../features/oauth/store.js";
import { readTasks } from "../../../features/tasks/records.js";
import { stampOf } from "../../../installed/changes.js";
import { PLATFORM, readReleaseRecord } from "../../../installed/layout.js";
import type { RunningProcess } from "../../../installed/processes.js";
import { CRASH_LOOP_FAILURES, describeFailure, hasItsHost, type Run, readRun } from "../../../installed/run-record.js";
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
import { findUselessRules } from "./rules.js";
import { describeKill, findStuckStart, findTroubles, isFailing } from "./runs.js";

const NATIVE = /\.node$|^@esbuild$/;

/** An extension that `golem install` made. `processes` is left out where they cannot be listed. */
export function inspectNodeExtension(folder: string, processes: RunningProcess[] | undefined): ExtensionReport {
  const copies = processes && runningCopies(folder, processes);
  const running = { running: copies ? copies.length > 0 : null, pid: copies?.[0]?.pid ?? null };
  if (awaitsRemoval(folder))
    return { status: running, problems: [describeRemoval(basename(folder), running.pid)], cannotRun: true };
  const installed = readInstalled(folder);
  const { name, release, hasWrapper } = installed;
  const stateFolder = stateFolderOf(name);
  const run = hasWrapper ? readRun(stateFolder) : undefined;
  const currentRun = run?.release === release ? run : undefined;
  const isLive = Boolean(copies?.some(({ pid }) => pid === currentRun?.pid));
  const hasSameSettings = currentRun?.settingsStamp === stampOf(settingsFileIn(stateFolder));
  const failing = currentRun && hasSameSettings && isFailing(currentRun, isLive) ? currentRun : undefined;
  const crashLoop = (failing?.failuresInARow ?? 0) >= CRASH_LOOP_FAILURES;
  const isKnownToHost = Boolean(run && hasItsHost(run, stateFolder));
  const capabilities = currentRun?.capabilities ?? installed.capabilities;
  // Format 1 leaves no record of the host's environment, but would not be running without its settings.
  const missing = !hasWrapper && copies?.length ? [] : settingStates(installed).filter(({ isMissing }) => isMissing);
  const missingSettings = missing.map((setting) => setting.name);
  const lastFailure = run?.lastFailure ? { time: run.lastFailure.time, reason: run.lastFailure.reason } : null;
  const wasKilled = currentRun && !currentRun.hasEnded && running.running === false && isKnownToHost;
  const failure = wasKilled
    ? describeKill(name, currentRun)
    : failing?.lastFailure && describeFailure(name, failing.lastFailure, failing.failuresInARow);
  const causes = [
    ...findMissingSettings(installed, missingSettings),
    ...findMissingNode(installed, currentRun),
    ...findOtherPlatform(installed),
    ...findLostData(name, stateFolder),
  ];
  const live = isLive ? currentRun : undefined;
  return {
    status: {
      version: installed.version ?? null,
      ...running,
      registered: live ? live.capabilities !== undefined : null,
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
      ...causes,
      ...(live && !failure ? findStuckStart(name, live) : []),
      ...(live ? findTroubles(name, live) : []),
      ...findFailedUpgrade(name, stateFolder),
      ...findUselessRules(installed, run),
      ...findNeededLogins(name, stateFolder),
      ...findOutdatedCopies(installed, copies ?? []),
    ],
    failure: causes.length === 0 ? failure : undefined,
    isKnownToHost,
    cannotRun: causes.length > 0 || failure !== undefined,
  };
}

function describeRemoval(name: string, pid: number | null): Problem {
  return {
    problem: `${name} was uninstalled while it ran, and its files are still there.`,
    fix: pid
      ? `They are deleted when that process has ended. To end it now: kill ${pid}`
      : `Run again: golem uninstall ${name}`,
  };
}

function findFailedUpgrade(name: string, stateFolder: string): Problem[] {
  const failed = readFailedUpgrade(stateFolder);
  if (!failed) return [];
  const fix = `Mend that, and run \`golem ${failed.isRollback ? "rollback" : "upgrade"} ${name}\` again. To stay with this version, delete ${failedUpgradeFile(stateFolder)}`;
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
      fix: `Install it again: golem upgrade ${name} --force`,
    },
  ];
}

function findOtherPlatform({ name, folder, release }: InstalledExtension): Problem[] {
  const { platform = PLATFORM } = readReleaseRecord(join(folder, release)) ?? {};
  if (platform === PLATFORM || !hasNativeCode(join(folder, release))) return [];
  return [
    {
      problem: `${name} has native code that was installed for ${platform}, and this machine is ${PLATFORM}.`,
      fix: `Install it again: golem upgrade ${name} --force`,
    },
  ];
}

function hasNativeCode(folder: string): boolean {
  return readdirSync(folder, { withFileTypes: true }).some(
    (entry) => NATIVE.test(entry.name) || (entry.isDirectory() && hasNativeCode(join(folder, entry.name))),
  );
}

/** The user may keep the data on another disk, behind a link. */
function findLostData(name: string, stateFolder: string): Problem[] {
  const data = join(stateFolder, "data");
  if (existsSync(data) || !lstatSync(data, { throwIfNoEntry: false })) return [];
  return [
    {
      problem: `The data of ${name} is linked to ${readlinkSync(data)}, which is not there.`,
      fix: `Mount or restore that folder, or make the link ${data} lead to where it is now.`,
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
