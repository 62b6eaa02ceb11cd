import { basename, join } from "node:path";
import { readText } from "../core/environment/package-json.js";
import type { Settings } from "../core/environment/settings.js";
import { isObject, parseJson } from "../core/protocol/json.js";
import type { Capabilities } from "../core/protocol/wire.js";

// The files of an installed extension's folder.

export const LAUNCHER_FILE = join(".venv", "bin", "python");
export const PYPROJECT_FILE = "pyproject.toml";
/** Of a folder that holds one version of the package and its dependencies. */
export const RELEASE_PREFIX = "release-";
/** It has this name in this package's dist, and in a release. */
export const WRAPPER_FILE = "golem-wrapper.mjs";
/** The same holds for this one. */
export const UNDO_FILE = "golem-undo.mjs";
export const RELEASE_RECORD = "golem-release.json";
/** In a release that has not registered yet: the launcher and pyproject.toml of the release before. */
export const PREVIOUS_FOLDER = "golem-previous";
export const PREVIOUS_LAUNCHER = join(PREVIOUS_FOLDER, basename(LAUNCHER_FILE));
/** It is there once such a release has been started. */
export const BEGUN_FILE = join(PREVIOUS_FOLDER, "begun");

/** A folder beside the extensions, in which a command works. The number is its process. The host skips such names. */
export const SCRATCH = /^\.golem-(\d+)-/;

export interface ReleaseRecord {
  /** Of the package. Format 2 has none. */
  version?: string;
  settings: Settings;
  /** What it offered in its trial start, if it had one. */
  capabilities?: Capabilities;
}

/** The launcher alone decides which release is in use, in every format. */
export function currentRelease(folder: string): string | undefined {
  return releaseOf(join(folder, LAUNCHER_FILE));
}

/** The release that an unproven one would go back to. */
export function previousRelease(release: string): string | undefined {
  return releaseOf(join(release, PREVIOUS_LAUNCHER));
}

function releaseOf(launcher: string): string | undefined {
  return /^cd -- "\$golem_home"\/'(release-\w+)\//m.exec(readText(launcher) ?? "")?.[1];
}

/** A release of format 1 has none. */
export function readReleaseRecord(release: string): ReleaseRecord | undefined {
  const record = parseJson(readText(join(release, RELEASE_RECORD)) ?? "");
  return isObject(record) ? (record as unknown as ReleaseRecord) : undefined;
}
