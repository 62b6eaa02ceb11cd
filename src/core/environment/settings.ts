import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { isAbsolute } from "node:path";
import { SetupError } from "../protocol/errors.js";
import { boolean, fields, mapOf, optional, type Reader, string } from "../protocol/shape.js";

interface Setting {
  description?: string;
  required?: boolean;
  secret?: boolean;
  default?: string;
}

export type Settings = Record<string, Setting>;
export type Environment = Record<string, string | undefined>;

export const SETTING_NAME = /^[A-Za-z_]\w*$/;

const SECRET_WORD =
  /(token|secret|password|passwd|passphrase|passcode|key)(_|\d|$)|(^|_)(pass|pat|auth|authorization|credentials?|cookie)(_|$)|_pwd$|(^|_)pin(_?code)?$/;
const LABEL_WORD =
  /(^|_)(id|name|user|username|file|path|dir|folder|url|uri|host|domain|endpoint|sock|type|mode|method|header|version|limit)$/;
const ORDINARY_KEY = /(^|_)(sort|partition|cache|project|public|index|object|config|hot|mon)_?key(_\d+)?$/;
/** Such as `17`, `D4` or `GPIO17`. A PIN has four digits or more. */
const CHIP_PIN = /^[a-z_]{0,5}\d{1,3}$/i;

const scalar: Reader<string> = (value, place) =>
  typeof value === "number" || typeof value === "boolean" ? String(value) : string(value, place);

const setting = fields<Setting>({
  description: optional(string),
  required: optional(boolean),
  secret: optional(boolean),
  default: optional(scalar),
});

export const readSettings: Reader<Settings> = (value, place) => {
  const settings = mapOf(setting)(value, place);
  const bad = Object.keys(settings).find((name) => !SETTING_NAME.test(name));
  if (bad === undefined) return settings;
  throw new SetupError(`${place}: ${JSON.stringify(bad)} cannot name a variable. Use letters, digits and "_".`);
};

export function missingSettings(settings: Settings = {}, environment: Environment = process.env): string[] {
  return Object.entries(settings)
    .filter(
      ([name, { required, default: fallback }]) => required && fallback === undefined && !environment[name]?.trim(),
    )
    .map(([name]) => name);
}

export function requireSettings(settings: Settings | undefined, environment: Environment, installedAs?: string): void {
  const missing = missingSettings(settings, environment);
  if (missing.length === 0) return;
  const fix = installedAs
    ? `To enter them: golem config ${installedAs} ${missing.join(" ")}`
    : "Set them in the environment, with `golem config` once it is installed, or in .env for `golem dev`, `start` and `call`. " +
      "A test gives them with startHost({ env }).";
  throw new SetupError(`required settings are missing:\n${listSettings(missing, settings)}\n${fix}`);
}

/** Whether a variable, a header or a key is named like a credential. */
export function isSecretName(name: string): boolean {
  const words = snakeCase(name);
  return SECRET_WORD.test(words) && !LABEL_WORD.test(words) && !ORDINARY_KEY.test(words);
}

/** Whether it is named like something that says where or which, such as `TOKEN_URL` or `project_id`. */
export function isLabelName(name: string): boolean {
  return LABEL_WORD.test(snakeCase(name));
}

function snakeCase(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[^A-Za-z\d]+/g, "_")
    .toLowerCase();
}

/** Where the author has not said, the name decides. */
export function isSecret(name: string, settings: Settings): boolean {
  return settings[name]?.secret ?? isSecretName(name);
}

/** A variable such as `GOOGLE_APPLICATION_CREDENTIALS` holds only the path of its secret, and `LED_PIN=17` has none. */
export function isSecretVariable(name: string, value: string, settings: Settings): boolean {
  const isChipPin = (): boolean => /(^|_)pin$/.test(snakeCase(name)) && CHIP_PIN.test(value);
  return settings[name]?.secret ?? (isSecretName(name) && !isChipPin() && !(isAbsolute(value) && existsSync(value)));
}

export function listSettings(names: string[], settings: Settings = {}): string {
  return names.map((name) => `  ${name}  ${settings[name]?.description ?? ""}`.trimEnd()).join("\n");
}

/** Made-up values for missing settings, for commands that load an extension only to look at it. */
export function placeholderSettings(
  settings: Settings | undefined,
  environment: Environment,
  addresses: string[],
  folder = tmpdir(),
): Environment {
  const missing = missingSettings(settings, environment);
  return Object.fromEntries(missing.map((name) => [name, placeholderFor(name, addresses, folder)]));
}

function placeholderFor(name: string, addresses: string[], folder: string): string {
  if (/UR[LI]$/.test(name) || addresses.includes(name)) return "http://127.0.0.1:9";
  if (/(DIR|DIRECTORY|FOLDER)$/.test(name)) return folder;
  // Digits pass for a key, a token and an id alike.
  return "1234567890";
}
