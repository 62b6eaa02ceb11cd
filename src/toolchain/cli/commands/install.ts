import { log, tellUser } from "../../../runtime/extension/log.js";
import { listSettings, missingSettings } from "../../../runtime/manifest/settings.js";
import { installExtension } from "../../packaging/install/install.js";
import { settingsOf } from "../../packaging/trial.js";
import { withProgress } from "../terminal/style.js";

export async function run(spec: string, { force, registry }: { force?: boolean; registry?: string }): Promise<number> {
  const { manifest, folder, replaced, warnings } = await withProgress((progress) =>
    installExtension(spec, { force, registry, progress }),
  );
  const { name, packageJson } = manifest;
  const env = settingsOf(manifest);
  for (const warning of warnings) log.warn(warning);
  tellUser(`Installed ${name} ${packageJson.version} in ${folder}`);
  // What this shell has says nothing about what the host will have.
  const needed = missingSettings(env, {});
  if (needed.length > 0) {
    tellUser(
      `It needs these settings, in the host's environment or under extensions.${name}.env in ~/.golem/etc/conf.json:`,
    );
    tellUser(listSettings(needed, env));
  }
  if (replaced) tellUser("The earlier version's files are gone, so a copy that is still running may fail.");
  tellUser("Restart `golem serve` to start it.");
  return 0;
}
