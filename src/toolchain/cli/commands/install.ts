import { log, warn } from "../../../runtime/extension/log.js";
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
  for (const warning of warnings) warn(warning);
  log(`Installed ${name} ${packageJson.version} in ${folder}`);
  // What this shell has says nothing about what the host will have.
  const needed = missingSettings(env, {});
  if (needed.length > 0) {
    log(
      `It needs these settings, in the host's environment or under extensions.${name}.env in ~/.golem/etc/conf.json:`,
    );
    log(listSettings(needed, env));
  }
  if (replaced) log("The earlier version's files are gone, so a copy that is still running may fail.");
  log("Restart `golem serve` to start it.");
  return 0;
}
