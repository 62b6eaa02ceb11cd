import { join } from "node:path";
import { readHostConf, valueAt } from "../../../core/environment/host-conf.js";
import type { Environment } from "../../../core/environment/settings.js";
import { givenStateRoot, userStateRoot } from "../../../core/environment/state-root.js";
import { isObject } from "../../../core/protocol/json.js";

/** The host's settings that name a provider, each with the route that it calls. */
export const MODEL_SETTINGS = [
  { key: "default_model", route: "chat", use: "chat", isInSettingsPage: true },
  { key: "fast_model", route: "chat", use: "titles and memories", isInSettingsPage: true },
  { key: "memory.embedding", route: "embed", use: "embeddings", isInSettingsPage: false },
] as const;

/** The host searches memories by the provider and the model that embedded them, and never embeds them again. */
export const HIDES_MEMORIES =
  "Changing memory.embedding hides the memories that Golem already has, until you change it back.";

/** What conf.json adds to an extension's environment. `golem status` is the one to report a file that cannot be read. */
export function hostEnvironmentOf(name: string): Environment {
  try {
    const env = valueAt(readHostConf(), "extensions", name, "env");
    const entries = Object.entries(isObject(env) ? env : {});
    return Object.fromEntries(entries.filter(([, value]) => typeof value === "string" && value.trim())) as Environment;
  } catch {
    return {};
  }
}

/** This shell's `GOLEM_STATE_DIR` is taken to be the host's too. */
export function stateFolderOf(name: string): string {
  return join(givenStateRoot(hostEnvironmentOf(name)) ?? givenStateRoot() ?? userStateRoot(), name);
}
