import { basename, join } from "node:path";
import { readJsonFile, readText } from "../core/environment/package-json.js";
import type { Settings } from "../core/environment/settings.js";
import type { ToolAccess } from "../core/extension/events.js";
import { isObject } from "../core/protocol/json.js";
import type { Capabilities } from "../core/protocol/wire.js";

// The files of an installed extension's folder.

export const LAUNCHER_FILE = join(".venv", "bin", "python");
export const PYPROJECT_FILE = "pyproject.toml";
/** Begins the name of a release folder, which holds one version of the package and its dependencies. */
export const RELEASE_PREFIX = "release-";
/** The wrapper has this name both in this package's dist and in a release folder. */
export const WRAPPER_FILE = "golem-wrapper.mjs";
/** The program that undoes an upgrade, which is copied as the wrapper is. */
export const UNDO_FILE = "golem-undo.mjs";
/** The program that tells the owner of an undone upgrade or a crash loop, which is copied too. */
export const TELL_FILE = "golem-tell.mjs";
export const RELEASE_RECORD = "golem-release.json";
/**
 * A folder in a release that has not registered yet. It holds the launcher and pyproject.toml of the release before.
 */
export const PREVIOUS_FOLDER = "golem-previous";
export const PREVIOUS_LAUNCHER = join(PREVIOUS_FOLDER, basename(LAUNCHER_FILE));
/** This file exists once a release that has not registered yet has been started. */
export const BEGUN_FILE = join(PREVIOUS_FOLDER, "begun");
/** The launcher of the release that a proven one has replaced. That release is kept, for `golem rollback`. */
export const EARLIER_LAUNCHER = "golem-earlier";

/** A folder beside the extensions, in which a command works. The number is its process. The host skips such names. */
export const SCRATCH = /^\.golem-(\d+)-/;

export const PLATFORM = `${process.platform}-${process.arch}`;

export interface ReleaseRecord {
  /** The package's version. An install of format 2 does not record it. */
  version?: string;
  /** The kind of machine that it was installed on, such as `linux-x64`. Release 0.1.0 did not record it. */
  platform?: string;
  settings: Settings;
  /** Whether it is nothing but an MCP server's program, so that an upgrade has failed when that does not start. */
  needsServer?: boolean;
  /** What the extension offered in its trial start, if it had one. */
  capabilities?: Capabilities;
  tools?: ToolAccess[];
  /** The settings that the trial had no value for, and the MCP servers and APIs that did not start in it. */
  lacked?: string[];
  /** Only for a release that `golem rollback` made, as a copy of an earlier one. */
  rollback?: { copyOf: string; from: Edition };
}

/** What tells one state of an extension's source from another, since its code may change while its version stays. */
export interface Edition {
  version?: string;
  /** The version of this package inside it. */
  sdk?: string;
  /** A hash of what was fetched. */
  fingerprint?: string;
}

/** The launcher alone decides which release is in use, in every format. */
export function currentRelease(folder: string): string | undefined {
  return releaseOf(join(folder, LAUNCHER_FILE));
}

/** The release that an unproven one would go back to. */
export function previousRelease(release: string): string | undefined {
  return releaseOf(join(release, PREVIOUS_LAUNCHER));
}

/** The release that a rollback from a proven one would return to. */
export function earlierRelease(release: string): string | undefined {
  return releaseOf(join(release, EARLIER_LAUNCHER));
}

export function releaseOf(launcher: string): string | undefined {
  return /^cd -- "\$golem_home"\/'(release-\w+)\//m.exec(readText(launcher) ?? "")?.[1];
}

/** `undefined` for a release of format 1, which has no record. */
export function readReleaseRecord(release: string): ReleaseRecord | undefined {
  const record = readJsonFile(join(release, RELEASE_RECORD));
  return isObject(record) ? (record as unknown as ReleaseRecord) : undefined;
}
