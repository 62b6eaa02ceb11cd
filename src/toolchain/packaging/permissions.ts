import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { valueAt } from "../../core/environment/host-conf.js";
import { readPackageJson, readText } from "../../core/environment/package-json.js";
import type { ToolAccess, ToolGaps } from "../../core/extension/events.js";
import {
  describeUnreadable,
  type OwnerRule,
  parseOwnerRules,
  RULES_FILE,
  RULES_FORMAT,
  RULES_FRESH_MS,
} from "../../core/extension/owner-rules.js";
import { withLock } from "../../core/extension/process-lock.js";
import { writeRecord } from "../../core/extension/state-files.js";
import { SetupError } from "../../core/protocol/errors.js";
import { shellWord } from "../../core/util/shell.js";
import { describeThrown } from "../../core/util/thrown.js";
import type { Run } from "../../installed/run-record.js";
import { readManifest } from "../../start/manifest/manifest.js";
import { stateFolderOf } from "./install/host-conf.js";
import type { InstalledExtension } from "./install/installed.js";
import { writeAdvice } from "./install/layout.js";

const fileOf = (extension: string): string => join(stateFolderOf(extension), RULES_FILE);

/** Whether a release's own copy of this package follows the owner's rules. */
export function readsRules({ bin, release: current }: InstalledExtension, release = current): boolean {
  const copy = readPackageJson(dirname(dirname(bin.replace(current, release))));
  return Number(valueAt(copy, "golemReads", "permissions")) >= RULES_FORMAT;
}

/** Throws for a staged release that would run the tools which the owner has guarded. */
export function requireRulesFollowed(staged: InstalledExtension): void {
  if (readsRules(staged) || readOwnerRules(staged.name).every(({ permission }) => permission === "allow")) return;
  throw new SetupError(
    `its copy of golem-agent-sdk is too old to follow your rules. To do without them, run this first: golem permit ${staged.name} --clear '*'`,
  );
}

/** Throws, with the fix, when they cannot be read. */
export function readOwnerRules(extension: string): OwnerRule[] {
  try {
    return parseOwnerRules(fileOf(extension), readText(fileOf(extension)));
  } catch (error) {
    throw new SetupError(describeUnreadable(extension, error));
  }
}

/** Once this resolves, a running extension judges every call by the new rules. */
export async function changeOwnerRules(extension: string, change: (rules: OwnerRule[]) => OwnerRule[]): Promise<void> {
  const file = fileOf(extension);
  try {
    await withLock(join(dirname(file), "locks", "permissions"), () =>
      writeRecord(file, RULES_FORMAT, { rules: change(readOwnerRules(extension)) }, { flush: true }),
    );
  } catch (error) {
    const reason = describeThrown(error);
    throw new SetupError(
      `no rule was changed: ${reason}${error instanceof SetupError ? "" : writeAdvice(file, reason)}`,
    );
  }
  await sleep(2 * RULES_FRESH_MS);
}

/** As it is typed, such as `--ask 'notes_*'`. */
export function flagOf({ permission, pattern }: OwnerRule): string {
  return `--${permission} ${shellWord(pattern)}`;
}

/** The tools that the installed release last had: in its latest run, or else in its trial. */
export function knownTools(installed: InstalledExtension, run: Run | undefined): { tools: ToolAccess[] } & ToolGaps {
  const tried = installed.tools ?? [];
  const { tools, toolGaps } = run?.release === installed.release ? run : ({} as Partial<Run>);
  const lacks = (known: ToolAccess[], server: string): boolean => !known.some(({ source }) => source?.name === server);
  if (!tools || !toolGaps) {
    const servers = Object.keys(readManifest(installed.packageFolder).mcpServers ?? {});
    const isWhole = installed.tools !== undefined && !servers.some((server) => lacks(tried, server));
    return { tools: tried, isWhole, uselessRules: [] };
  }
  // A server that is down now will most likely come back with the tools that it had.
  const absent = toolGaps.isWhole ? [] : tried.filter(({ source }) => source && lacks(tools, source.name));
  return { tools: [...tools, ...absent], ...toolGaps };
}
