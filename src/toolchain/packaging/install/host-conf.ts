import { homedir } from "node:os";
import { join } from "node:path";
import { readText } from "../../../core/environment/package-json.js";
import type { Environment } from "../../../core/environment/settings.js";
import { givenStateRoot, userStateRoot } from "../../../core/environment/state-root.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { isObject, type JsonObject, parseJson } from "../../../core/protocol/json.js";
import { ownMember } from "../../../core/protocol/natives.js";

// The host rewrites conf.json under a lock of its own, so it is only ever read here.

/** The host's settings that name a provider, each with the route that it calls. */
export const MODEL_SETTINGS = [
  { key: "default_model", route: "chat", use: "chat", isInSettingsPage: true },
  { key: "fast_model", route: "chat", use: "titles and memories", isInSettingsPage: true },
  { key: "memory.embedding", route: "embed", use: "embeddings", isInSettingsPage: false },
] as const;

export function hostConfFile(): string {
  return join(homedir(), ".golem", "conf.json");
}

/** `undefined` when there is no such file. */
export function readHostConf(): JsonObject | undefined {
  const text = readText(hostConfFile());
  const conf = text === undefined ? undefined : parseJson(text);
  if (text === undefined || isObject(conf)) return conf as JsonObject | undefined;
  // The parser's message would quote the file, which holds secrets.
  throw new SetupError(`${hostConfFile()} is not a valid JSON object. Correct it.`);
}

export function valueAt(object: unknown, ...keys: string[]): unknown {
  return keys.reduce(ownMember, object);
}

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
