import { log } from "../../../api/log.js";
import { hostConfFile } from "../../../core/environment/host-conf.js";
import { listSettings } from "../../../core/environment/settings.js";
import { tellUser } from "../../../core/extension/stderr.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { describeThrown } from "../../../core/util/thrown.js";
import { describeFailedUpgrade } from "../../../installed/upgrade.js";
import { settingStates, storeSettings } from "../../packaging/install/config.js";
import type { Source } from "../../packaging/install/fetch.js";
import { HIDES_MEMORIES, MODEL_SETTINGS } from "../../packaging/install/host-conf.js";
import {
  awaitUpgrade,
  type Installation,
  type InstallOptions,
  installExtension,
} from "../../packaging/install/install.js";
import { type InstalledExtension, readInstalled } from "../../packaging/install/installed.js";
import { conflictsOf } from "../../packaging/status/status.js";
import { askForSettings } from "./settings.js";
import { isInteractive, withProgress } from "./style.js";

const CHECK = "`golem status` shows whether it works.";

export type InstallFlags = Omit<InstallOptions, "progress" | "beforeUpgrade">;

/** Installs one extension, asks for what it lacks, and says what came of it. */
export async function installAndReport(source: Source, flags: InstallFlags): Promise<InstalledExtension> {
  const installation = await withProgress((progress, pause) =>
    installExtension(source, { ...flags, progress, beforeUpgrade: (next) => pause(() => askForMissing(next)) }),
  );
  const { manifest, folder, replaced, warnings } = installation;
  const extension = readInstalled(folder);
  for (const warning of warnings) log.warn(warning);
  tellUser(`Installed ${extension.name} ${extension.version} in ${extension.folder}`);
  if (!replaced) await askForMissing(extension);
  reportMissing(extension);
  for (const { problem, fix } of conflictsOf(extension.name)) log.warn(`${problem} ${fix}`);
  if (manifest.provider) tellUser(howToSelect(manifest.provider.id, extension));
  tellUser(howItStarts(installation));
  if (!replaced?.some(({ hasWrapper }) => hasWrapper)) return extension;
  const started = await withProgress((progress) => {
    progress("Waiting for the new version to start");
    return awaitUpgrade(installation);
  });
  if (typeof started === "object") throw new SetupError(describeFailedUpgrade(extension.name, started));
  tellUser(started ? `${extension.name} ${extension.version} is running.` : `It has not started yet. ${CHECK}`);
  return extension;
}

/** A settings file that cannot be read does not fail the install. */
function missingSettingsOf(extension: InstalledExtension): string[] {
  try {
    return settingStates(extension).flatMap((state) => (state.isMissing ? [state.name] : []));
  } catch (error) {
    log.warn(describeThrown(error));
    return [];
  }
}

async function askForMissing(extension: InstalledExtension): Promise<void> {
  for (const setting of isInteractive() ? missingSettingsOf(extension) : []) {
    await askForSettings(extension, [setting])
      .then(async (answers) => answers.size > 0 && storeSettings(extension.name, answers))
      .catch((error) => log.warn(describeThrown(error)));
  }
}

function reportMissing(extension: InstalledExtension): void {
  const { name, settings } = extension;
  const needed = missingSettingsOf(extension);
  if (needed.length === 0) return;
  tellUser(`It needs these settings:\n${listSettings(needed, settings)}`);
  tellUser(`To enter them: golem config ${name} ${needed.join(" ")}`);
  tellUser(`They can also be in the host's environment, or under extensions.${name}.env in ${hostConfFile()}.`);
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
  if (replaced.length === 0)
    return `It is not running now. The host's next start of it uses this version, and goes back to the one before if that fails. ${CHECK}`;
  const unaware = replaced.filter(({ hasWrapper }) => !hasWrapper).map(({ pid }) => pid);
  if (unaware.length === 0) return `The running copy will finish its calls and exit, and the host will start this one.`;
  return `The running copy is from a release that cannot notice an upgrade. End it, and the host starts this one: kill ${unaware.join(" ")}`;
}
