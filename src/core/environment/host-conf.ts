import { homedir } from "node:os";
import { join } from "node:path";
import { SetupError } from "../protocol/errors.js";
import { isObject, type JsonObject, parseJson } from "../protocol/json.js";
import type { ModelChoice } from "../protocol/model.js";
import { ownMember } from "../protocol/natives.js";
import { readText } from "./package-json.js";

// The host rewrites conf.json under a lock of its own, so it is only ever read here.

const DEFAULT_PROVIDER = "openrouter";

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

/** What a setting such as `fast_model` or `memory.embedding` names. `model` is empty if it names none. */
export function modelIn(conf: JsonObject | undefined, setting: string): ModelChoice {
  const [provider, model = ""] = ["provider", "model"].map((key) => {
    const given = valueAt(conf, ...setting.split("."), key);
    return typeof given === "string" ? given.trim() : "";
  });
  return { provider: provider || DEFAULT_PROVIDER, model };
}
