import { join } from "node:path";
import { log } from "../../../api/log.js";
import { hostConfFile } from "../../../core/environment/host-conf.js";
import { isSecret, listSettings } from "../../../core/environment/settings.js";
import { tellUser } from "../../../core/extension/stderr.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { listed } from "../../../core/util/text.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { loginCommand, loginsIn } from "../../../features/oauth/store.js";
import { describeFailedUpgrade } from "../../../installed/upgrade.js";
import { type Changes, changesBetween } from "../../packaging/install/changes.js";
import { type Configurable, type SettingState, settingStates, storeSettings } from "../../packaging/install/config.js";
import type { Source } from "../../packaging/install/fetch.js";
import { HIDES_MEMORIES, MODEL_SETTINGS, stateFolderOf } from "../../packaging/install/host-conf.js";
import { type InstallOptions, installExtension } from "../../packaging/install/install.js";
import type { InstalledExtension } from "../../packaging/install/installed.js";
import { awaitUpgrade, type Installation } from "../../packaging/install/release.js";
import { conflictsOf } from "../../packaging/status/status.js";
import { askForSettings } from "./settings.js";
import { isInteractive, say, withProgress } from "./style.js";
import { describeTools, reportTools, someOf, type ToolNeed } from "./tools.js";

const CHECK = "`golem status` shows whether it works.";
const SHOWN_NAMES = 30;

export type InstallFlags = Omit<InstallOptions, "progress" | "ask">;

/** What came of an install, an upgrade or a rollback, as plain JSON. */
export interface InstallReport {
  name: string;
  version: string | null;
  folder: string;
  /** These two are `null` for a first install. */
  previousVersion: string | null;
  changes: Changes | null;
  missingSettings: string[];
  tools: ToolNeed[];
  warnings: string[];
  /** Whether the host was seen to start it. */
  started: boolean;
}

/** Installs one extension, asks for what it lacks, and says what came of it. Throws if the host's start of it fails. */
export async function installAndReport(source: Source, flags: InstallFlags): Promise<InstallReport> {
  return report(await atTerminal((options) => installExtension(source, options), flags), { listsTools: true });
}

/** Runs an install with its progress shown, and with the person at hand for settings. */
export function atTerminal(
  install: (options: InstallOptions) => Promise<Installation>,
  flags: InstallFlags,
): Promise<Installation> {
  return withProgress((progress, pause) =>
    install({
      ...flags,
      progress,
      async ask(next, isWanted) {
        const answers = new Map<string, string>();
        await pause(() => askFor(next, settingsWhere(next, isWanted), (name, value) => answers.set(name, value)));
        return answers;
      },
    }),
  );
}

/** Says what came of a release that is in place, under `headline`, and waits for a running host to start it. */
export async function report(
  installation: Installation,
  { headline = "", listsTools = false } = {},
): Promise<InstallReport> {
  const { manifest, extension, replaced } = installation;
  const { name, version = null, folder } = extension;
  const { tools, problems } = reportTools(extension);
  const warnings = [
    ...installation.warnings,
    ...[...conflictsOf(name), ...problems].map(({ problem, fix }) => `${problem} ${fix}`),
  ];
  const changes = replaced ? changesBetween(replaced.extension, extension) : null;
  tellUser(headline || `Installed ${name} ${version} in ${folder}`);
  for (const line of changes ? describeChanges(changes) : []) tellUser(line);
  for (const warning of warnings) log.warn(warning);
  const missing = (): string[] => settingsWhere(extension, ({ isMissing }) => isMissing);
  if (!replaced && !manifest.packageJson.imported)
    await askFor(extension, missing(), (key, value) => storeSettings(name, new Map([[key, value]])));
  if (listsTools && (tools.length > 0 || manifest.mcpServers)) say(describeTools(extension));
  const missingSettings = missing();
  reportMissing(extension, missingSettings);
  for (const command of loginsNeeded(installation))
    tellUser(`It needs a sign-in. You get a link in your chat when it is first used, or you can run: ${command}`);
  if (manifest.provider && !replaced && missingSettings.length === 0) reportNoKey(extension);
  if (manifest.provider) tellUser(howToSelect(manifest.provider.id, extension));
  tellUser(howItStarts(installation));
  const started = Boolean(replaced?.copies.some(({ hasWrapper }) => hasWrapper)) && (await awaitStart(extension));
  const previousVersion = replaced?.extension.version ?? null;
  return { name, version, folder, previousVersion, changes, missingSettings, tools, warnings, started };
}

async function awaitStart(extension: InstalledExtension): Promise<boolean> {
  const { name, version } = extension;
  const started = await withProgress((progress) => {
    progress(`Waiting for ${name} ${version} to start`);
    return awaitUpgrade(extension);
  });
  if (typeof started === "object") throw new SetupError(describeFailedUpgrade(name, started));
  tellUser(started ? `${name} ${version} is running.` : `It has not started yet. ${CHECK}`);
  return started;
}

function describeChanges({ tools, settings, untried }: Changes): string[] {
  const lists = {
    "Tools added": tools?.added,
    "Tools removed": tools?.removed,
    "Settings added": settings.added,
    "Settings removed": settings.removed,
  };
  const lines = Object.entries(lists).flatMap(([title, names = []]) =>
    names.length > 0 ? `${title}: ${someOf(names, SHOWN_NAMES)}` : [],
  );
  if (!tools) lines.push("Its tools were not compared, since one of the two versions had no trial.");
  if (untried.length > 0) lines.push(`Not all tools were compared, since one trial was without ${listed(untried)}.`);
  return lines.length > 0 ? lines : ["No tool or setting was added or removed."];
}

/** A settings file that cannot be read does not fail the install. */
function settingsWhere(extension: Configurable, isWanted: (state: SettingState) => boolean): string[] {
  try {
    return settingStates(extension).flatMap((state) => (isWanted(state) ? [state.name] : []));
  } catch (error) {
    log.warn(describeThrown(error));
    return [];
  }
}

/** Each answer goes to `keep` as it comes. */
async function askFor(
  extension: Configurable,
  settings: string[],
  keep: (name: string, value: string) => unknown,
): Promise<void> {
  for (const setting of isInteractive() ? settings : []) {
    try {
      for (const [name, value] of await askForSettings(extension, [setting])) await keep(name, value);
    } catch (error) {
      log.warn(describeThrown(error));
    }
  }
}

/** The trial has told of an MCP server's login. */
function loginsNeeded({ manifest: { openapi = {} }, extension: { name } }: Installation): string[] {
  const signedIn = loginsIn(join(stateFolderOf(name), "logins")).flatMap(({ server, grant }) => (grant ? server : []));
  return Object.entries(openapi).flatMap(([api, { oauth }]) =>
    oauth && oauth.flow !== "client" && !signedIn.includes(api) ? loginCommand(api, { extension: name }) : [],
  );
}

function reportMissing({ name, settings }: InstalledExtension, needed: string[]): void {
  if (needed.length === 0) return;
  tellUser(`It needs these settings:\n${listSettings(needed, settings)}`);
  tellUser(`To enter them: golem config ${name} ${needed.join(" ")}`);
  tellUser(`They can also be in the host's environment, or under extensions.${name}.env in ${hostConfFile()}.`);
}

/** A provider for several vendors can require no one key, and is of no use without any. */
function reportNoKey(extension: InstalledExtension): void {
  const { name, settings } = extension;
  const keys = Object.keys(settings).filter((setting) => isSecret(setting, settings));
  const unset = settingsWhere(extension, (state) => keys.includes(state.name) && !state.source);
  if (keys.length === 0 || unset.length < keys.length) return;
  tellUser(`It has none of its keys yet:\n${listSettings(keys, settings)}`);
  tellUser(`Enter the one that you need, as with: golem config ${name} ${keys[0]}`);
}

/** Without a trial, nothing says which routes the provider has. */
function howToSelect(id: string, { capabilities }: InstalledExtension): string {
  const settings = MODEL_SETTINGS.filter(({ route }) => !capabilities || capabilities.providers?.[0]?.[route]);
  if (settings.length === 0) return "It has no model for Golem's settings, so there is nothing to select.";
  return [
    ...(settings.some(({ route }) => route === "embed") ? [HIDES_MEMORIES] : []),
    `To use it, set these to ${JSON.stringify(id)} in ${hostConfFile()}, each with its model:`,
    ...settings.map(
      ({ key, use, isInSettingsPage }) =>
        `  ${key}.provider, for ${use} (${isInSettingsPage ? "also in the host's settings page" : "only in the file"})`,
    ),
  ].join("\n");
}

function howItStarts({ replaced }: Installation): string {
  if (!replaced) return `Restart \`golem serve\` to start it. ${CHECK}`;
  if (replaced.copies.length === 0)
    return `It is not running now. The host's next start of it uses this version, and goes back to the one it replaces if that fails. ${CHECK}`;
  const unaware = replaced.copies.filter(({ hasWrapper }) => !hasWrapper).map(({ pid }) => pid);
  if (unaware.length === 0) return `The running copy will finish its calls and exit, and the host will start this one.`;
  return `The running copy is from a release that cannot notice an upgrade. End it, and the host starts this one: kill ${unaware.join(" ")}`;
}
