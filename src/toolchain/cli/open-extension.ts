import { type Extension, loadExtension } from "../../runtime/lifecycle/load.js";
import { environmentOf } from "../../runtime/manifest/env-file.js";
import { readManifest } from "../../runtime/manifest/manifest.js";
import { placeholderSettings } from "../../runtime/manifest/settings.js";

/** Loads an extension here, in its folder and with its `.env`. One that is only looked at needs no real settings. */
export function openExtension(path: string, purpose: "look" | "call"): Promise<Extension> {
  const manifest = readManifest(path);
  const environment = environmentOf(manifest.folder);
  Object.assign(process.env, environment, purpose === "look" ? placeholderSettings(manifest.env, environment) : {});
  process.chdir(manifest.folder);
  return loadExtension(manifest, { toolsOnly: purpose === "call" });
}
