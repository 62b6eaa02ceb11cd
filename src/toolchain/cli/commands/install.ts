import { log, tellUser } from "../../../runtime/extension/log.js";
import { listSettings } from "../../../runtime/manifest/settings.js";
import { UsageError } from "../../../runtime/protocol/errors.js";
import { describeThrown } from "../../../runtime/util/thrown.js";
import { settingStates, storeSettings } from "../../packaging/install/config.js";
import type { Source } from "../../packaging/install/fetch.js";
import { hostConfFile, MODEL_SETTINGS } from "../../packaging/install/host-conf.js";
import { type Installation, type InstallOptions, installExtension } from "../../packaging/install/install.js";
import { type InstalledExtension, readInstalled } from "../../packaging/install/installed.js";
import { requireTemplate } from "../../packaging/scaffold/templates.js";
import { conflictsOf } from "../../packaging/status/status.js";
import { askForSettings } from "../terminal/settings.js";
import { isInteractive, withProgress } from "../terminal/style.js";

type Flags = Omit<InstallOptions, "progress"> & { template?: string };

export async function run(spec: string | undefined, { template, ...flags }: Flags): Promise<number> {
  const source = sourceOf(spec, template);
  const installation = await withProgress((progress) => installExtension(source, { ...flags, progress }));
  const extension = readInstalled(installation.folder);
  for (const warning of installation.warnings) log.warn(warning);
  tellUser(`Installed ${extension.name} ${extension.version} in ${extension.folder}`);
  // The extension is in place, so a settings file that cannot be read or written does not fail the install.
  await completeSettings(extension).catch((error) => log.warn(describeThrown(error)));
  for (const { problem, fix } of conflictsOf(extension.name)) log.warn(`${problem} ${fix}`);
  const { provider } = installation.manifest;
  if (provider) tellUser(howToSelect(provider.id, extension));
  tellUser(howItStarts(installation));
  return 0;
}

function sourceOf(spec: string | undefined, template: string | undefined): Source {
  if (spec !== undefined && template !== undefined) throw new UsageError("give a package or --template, and not both.");
  if (spec !== undefined) return { spec };
  if (template !== undefined) return { template: requireTemplate(template) };
  throw new UsageError("name what to install: golem install <spec>, or golem install --template <template>");
}

async function completeSettings(extension: InstalledExtension): Promise<void> {
  const { name, settings } = extension;
  const missing = (): string[] => settingStates(extension).flatMap((state) => (state.isMissing ? [state.name] : []));
  for (const setting of isInteractive() ? missing() : []) {
    const answers = await askForSettings(extension, [setting]).catch((error) => log.warn(describeThrown(error)));
    if (answers?.size) storeSettings(name, answers);
  }
  const needed = missing();
  if (needed.length === 0) return;
  tellUser(`It needs these settings:\n${listSettings(needed, settings)}`);
  tellUser(`To enter them: golem config ${name} ${needed.join(" ")}`);
  tellUser(`They can also be in the host's environment, or under extensions.${name}.env in ${hostConfFile()}.`);
}

/** Without a trial, nothing says which routes the provider has. */
function howToSelect(id: string, { capabilities }: InstalledExtension): string {
  const lines = MODEL_SETTINGS.filter(({ route }) => !capabilities || capabilities.providers?.[0]?.[route]).map(
    ({ key, use, isInSettingsPage }) =>
      `  ${key}.provider, for ${use} (${isInSettingsPage ? "also in the host's settings page" : "only in the file"})`,
  );
  return [`To use it, set these to ${JSON.stringify(id)} in ${hostConfFile()}, each with its model:`, ...lines].join(
    "\n",
  );
}

function howItStarts({ replaced }: Installation): string {
  const check = "`golem status` shows whether it works.";
  if (!replaced) return `Restart \`golem serve\` to start it. ${check}`;
  if (replaced.length === 0) return `It is not running now. The host's next start of it uses this version. ${check}`;
  const unaware = replaced.filter(({ hasWrapper }) => !hasWrapper).map(({ pid }) => pid);
  if (unaware.length === 0)
    return `The running copy will finish its calls and exit, and the host will start this one. ${check}`;
  return `The running copy is from a release that cannot notice an upgrade. End it, and the host starts this one: kill ${unaware.join(" ")}`;
}
