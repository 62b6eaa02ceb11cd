import { listSettings, missingSettings, type Settings } from "../environment/settings.js";
import { SetupError } from "../protocol/errors.js";
import { runningExtension } from "./extension.js";

/** Fills in defaults, and notes the secrets. */
export function applyDefaults(settings: Settings = {}): void {
  runningExtension.settings = settings;
  for (const [name, { default: fallback }] of Object.entries(settings)) {
    if (!process.env[name]?.trim() && fallback !== undefined) {
      process.env[name] = fallback;
      runningExtension.defaultSettings = { ...runningExtension.defaultSettings, [name]: fallback };
    }
  }
  runningExtension.secrets.addEnvironment(process.env, settings);
}

/** Applies the defaults, and stops when a required setting is missing. */
export function applySettings(settings: Settings = {}): void {
  applyDefaults(settings);
  const missing = missingSettings(settings);
  if (missing.length === 0) return;
  throw new SetupError(
    `required settings are missing:\n${listSettings(missing, settings)}\n` +
      "Set them in the environment, with `golem config` once it is installed, or in .env for `golem dev`, `start` and `call`. " +
      "A test gives them with startHost({ env }).",
  );
}
