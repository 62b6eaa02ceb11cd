import { log } from "../../../api/log.js";
import { hostConfFile } from "../../../core/environment/host-conf.js";
import { tellUser } from "../../../core/extension/stderr.js";
import { SetupError, UsageError } from "../../../core/protocol/errors.js";
import { SETTING_BYTES } from "../../../core/protocol/limits.js";
import { didYouMean } from "../../../core/util/nearest.js";
import { printable } from "../../../core/util/text.js";
import { isHidden } from "../../../installed/stored-settings.js";
import {
  type SettingState,
  settingNameProblem,
  settingStates,
  settingValueProblem,
  storeSettings,
} from "../../packaging/install/config.js";
import { type InstalledExtension, installedNamed, runningCopies } from "../../packaging/install/installed.js";
import { askForSettings } from "../terminal/settings.js";
import { paint, print } from "../terminal/style.js";

const SOURCES = { "conf.json": "from conf.json", environment: "from the host's environment", default: "the default" };

export async function run(given: string, assignments: string[]): Promise<number> {
  const extension = installedNamed(given, `Its settings go under extensions.<name>.env in ${hostConfFile()}.`);
  if (assignments.length > 0) await change(extension, await readChanges(extension, assignments));
  else await print(`${describe(extension)}\n`);
  if (!extension.hasWrapper)
    log.warn(`${extension.name} was installed by a release that reads no settings.env. Install it again with --force.`);
  return 0;
}

function describe(extension: InstalledExtension): string {
  const { name, settings } = extension;
  const lines = settingStates(extension).flatMap((state) => {
    const description = settings[state.name]?.description;
    const line = printable(describeValue(state, isHidden(state.name, settings)));
    return description ? [line, paint("dim", description.replace(/^/gm, "  "), process.stdout)] : [line];
  });
  return lines.join("\n") || `${name} has no settings.`;
}

function describeValue({ name, source, value, isMissing }: SettingState, isSecret: boolean): string {
  if (!source) return `${name} ${isMissing ? "is missing" : "is not set"}`;
  const origin = source === "settings.env" ? "" : ` (${SOURCES[source]})`;
  if (value === undefined) return `${name} is set${origin}`;
  const isPlain = /^[^\s"]+$/.test(value);
  return `${name}=${isSecret ? "[hidden]" : isPlain ? value : JSON.stringify(value)}${origin}`;
}

/** Checks every assignment before anything is asked for or stored. */
async function readChanges(extension: InstalledExtension, assignments: string[]): Promise<Map<string, string>> {
  const changes = new Map<string, string>();
  const asked: string[] = [];
  for (const assignment of assignments) {
    const [name = "", value] = assignment.split(/=(.*)/s);
    // This word may be a secret meant as a value, and must not be shown as the name of a setting.
    if (value === undefined && asked.length > 0 && /[^A-Z\d_]/.test(name) && !Object.hasOwn(extension.settings, name))
      throw new UsageError(
        `what follows ${asked.at(-1)} is not one of its settings. To give a value, write ${asked.at(-1)}=value.`,
      );
    const problem = settingNameProblem(extension.name, name) ?? settingValueProblem(name, value ?? "");
    if (problem) throw new UsageError(problem);
    if (value === undefined) asked.push(name);
    else changes.set(name, value);
  }
  if (asked.length === 0) return changes;
  return new Map([
    ...changes,
    ...(process.stdin.isTTY ? await askForSettings(extension, asked) : await readPiped(asked)),
  ]);
}

async function readPiped([name = "", ...others]: string[]): Promise<Map<string, string>> {
  if (others.length > 0) throw new UsageError("with no terminal to ask at, standard input can give only one setting.");
  const chunks: Buffer[] = [];
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    if (Buffer.concat(chunks).length > 2 * SETTING_BYTES) break;
  }
  let value: string;
  try {
    value = new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks), {
      stream: !process.stdin.readableEnded,
    });
  } catch {
    throw new SetupError(`the value for ${name} is not UTF-8 text. Convert it to that.`);
  }
  value = value.replace(/\r?\n$/, "");
  const problem = value
    ? settingValueProblem(name, value)
    : `there is no terminal to ask for ${name} at, and standard input is empty. Pipe its value in, or give ${name}=value.`;
  if (problem) throw new UsageError(problem);
  return new Map([[name, value]]);
}

async function change(extension: InstalledExtension, changes: Map<string, string>): Promise<void> {
  const { name, folder, settings } = extension;
  if (changes.size === 0) throw new SetupError("no value was entered, so nothing was changed.");
  const before = settingStates(extension);
  const file = await storeSettings(name, changes);
  for (const [setting, value] of changes) {
    const source = before.find((state) => state.name === setting)?.source;
    tellUser(`${value ? `Set ${setting} in` : `${setting} is now not in`} ${file}`);
    if (source === "conf.json" || source === "environment")
      log.warn(`${name} gets ${setting} ${SOURCES[source]}, which comes first. Remove it there, and restart the host.`);
    else if (value && !Object.hasOwn(settings, setting) && setting !== "GOLEM_LOG")
      log.warn(`${name} does not declare ${setting}.${didYouMean(setting, Object.keys(settings))}`);
  }
  const isChanged = JSON.stringify(before) !== JSON.stringify(settingStates(extension));
  if (isChanged && runningCopies(folder).some(({ hasWrapper }) => hasWrapper))
    tellUser("The running copy will finish its calls and exit, and the host will start it again.");
}
