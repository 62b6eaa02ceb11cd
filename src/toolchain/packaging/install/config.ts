import { dirname, join } from "node:path";
import { hostConfFile } from "../../../core/environment/host-conf.js";
import { SETTING_NAME } from "../../../core/environment/settings.js";
import { withLock } from "../../../core/extension/process-lock.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { KIB, SETTING_BYTES } from "../../../core/protocol/limits.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { readRun } from "../../../installed/run-record.js";
import { changeSettingsFile, readSettingsFile, settingsFileIn } from "../../../installed/settings-file.js";
import { hostEnvironmentOf, stateFolderOf } from "./host-conf.js";
import type { InstalledExtension } from "./installed.js";
import { writeAdvice } from "./layout.js";

/** A setting of an installed extension, as the host would start it. What this shell has says nothing about that. */
export interface SettingState {
  name: string;
  /** The first of these that has it. `environment` is the host's, as the latest run saw it. */
  source: "conf.json" | "environment" | "settings.env" | "default" | undefined;
  /** Unknown for a setting from the environment. */
  value: string | undefined;
  isMissing: boolean;
}

/** What settings are read and asked for by, which is known before the extension is installed. */
export type Configurable = Pick<InstalledExtension, "name" | "settings" | "hasWrapper">;

const SET_BY_HOST = ["GOLEM_URL", "GOLEM_TOKEN"];
/** Variables that have done their work before settings.env is read. */
const READ_AT_START = ["GOLEM_STATE_DIR", "NODE_OPTIONS", "NODE_EXTRA_CA_CERTS"];

/** The settings that the extension declares, and then any others that are stored. */
export function settingStates({ name: extension, settings, hasWrapper }: Configurable): SettingState[] {
  const stateFolder = stateFolderOf(extension);
  const stored = hasWrapper ? readSettingsFile(settingsFileIn(stateFolder)) : new Map<string, string>();
  const inConf = new Map(Object.entries(hostEnvironmentOf(extension)));
  const inEnvironment = readRun(stateFolder)?.fromEnvironment ?? [];

  function find(name: string): Pick<SettingState, "source" | "value"> {
    if (inConf.has(name)) return { source: "conf.json", value: inConf.get(name) };
    if (inEnvironment.includes(name)) return { source: "environment", value: undefined };
    if (stored.get(name)?.trim()) return { source: "settings.env", value: stored.get(name) };
    const value = settings[name]?.default;
    return { source: value === undefined ? undefined : "default", value };
  }

  return [...new Set([...Object.keys(settings), ...stored.keys()])].map((name) => {
    const found = find(name);
    return { name, ...found, isMissing: Boolean(settings[name]?.required) && !found.source };
  });
}

export function settingNameProblem(extension: string, name: string): string | undefined {
  if (!SETTING_NAME.test(name))
    return 'a setting\'s name has only letters, digits and "_", and does not start with a digit.';
  if (SET_BY_HOST.includes(name)) return `${name} is set by the host.`;
  if (!READ_AT_START.includes(name)) return undefined;
  return `${name} is needed before settings.env is read. Put it under extensions.${extension}.env in ${hostConfFile()}.`;
}

export function settingValueProblem(name: string, value: string): string | undefined {
  if (value.includes("\0")) return `${name} holds a NUL character, which no environment variable can.`;
  if (Buffer.byteLength(value) <= SETTING_BYTES) return undefined;
  return `${name} is larger than ${SETTING_BYTES / KIB} KiB. Keep the text in a file, and make its path the setting.`;
}

/** Stores settings for the sake of `work`, and takes them back if that fails. */
export async function withSettings(extension: string, changes: Map<string, string>, work: () => void): Promise<void> {
  if (changes.size === 0) return work();
  const stored = readSettingsFile(settingsFileIn(stateFolderOf(extension)));
  await storeSettings(extension, changes);
  try {
    work();
  } catch (error) {
    await storeSettings(extension, new Map([...changes.keys()].map((name) => [name, stored.get(name) ?? ""])));
    throw error;
  }
}

/** An empty value removes the setting. Gives the file. */
export async function storeSettings(extension: string, changes: Map<string, string>): Promise<string> {
  const file = settingsFileIn(stateFolderOf(extension));
  try {
    await withLock(join(dirname(file), "locks", "settings"), () => changeSettingsFile(file, changes));
  } catch (error) {
    const reason = describeThrown(error);
    throw new SetupError(`no setting was changed: ${reason}${writeAdvice(file, reason)}`);
  }
  return file;
}
