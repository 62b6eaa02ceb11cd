import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { isSecretName, isSecretVariable, SETTING_NAME, type Settings } from "../../../core/environment/settings.js";
import {
  credentialsInAddress,
  namedCredentialsIn,
  randomPartsIn,
} from "../../../core/extension/secrets/credentials.js";
import { SetupError } from "../../../core/protocol/errors.js";
import { settingNameProblem, settingValueProblem } from "../install/config.js";
import { settingName } from "./import.js";

/** What a README leaves for its reader to fill in. */
const UNFILLED = /^(<.*>|your[-_ ].*|)$/is;
/** What stands before the secret in an argument or a header: a flag or a variable, a header's name, or a scheme. */
const LABELLED = /^(?:(-*[\w.-]+)(?:=|:(?!\/\/) ?))?(?:(?:Bearer|Basic|Token) )?/i;

/** Takes the secrets out of an entry. Each becomes a setting, so that it lies in a private file and is hidden. */
export class EntrySettings {
  readonly declared: Settings = {};
  readonly values = new Map<string, string>();
  readonly #extension: string;

  constructor(extension: string) {
    this.#extension = extension;
  }

  /** Gives what stands for the setting in the entry. With no value, it is asked for. */
  add(wanted: string, setting: Settings[string], value?: string): string {
    const name = this.#freeName(wanted, value);
    this.declared[name] = setting;
    const problem = value && settingValueProblem(name, value);
    if (problem) throw new SetupError(problem);
    if (value) this.values.set(name, value);
    return setting.required ? `\${${name}}` : `\${${name}:-}`;
  }

  /** As `add`, for a setting that is named after the extension. */
  addOwn(word: string, setting: Settings[string], value?: string): string {
    return this.add(settingName(this.#extension, word), setting, value);
  }

  /** A variable for a program. One with no value is asked for. */
  variable(name: string, value: string | undefined): string {
    const isSecret = (text: string): boolean => isSecretVariable(name, text, {}) || holdsKey(text);
    return this.#extract(name, `The server's variable ${name}.`, value, isSecret);
  }

  header(name: string, value: string | undefined): string {
    const [scheme = ""] = /^(Bearer|Basic|Token) /i.exec(value ?? "") ?? [];
    const wanted = settingName(this.#extension, scheme ? "token" : name.replace(/^x-/i, ""));
    const description = `What the header ${name} holds${scheme && ` after "${scheme.trim()}"`}.`;
    const isSecret = (text: string): boolean => isSecretName(name) || holdsKey(text);
    return scheme + this.#extract(wanted, description, value?.slice(scheme.length), isSecret);
  }

  /** A program's arguments, where a secret may follow its flag. */
  arguments(args: string[]): string[] {
    return args.map((argument, index) => {
      const [label = "", own] = LABELLED.exec(argument) ?? [];
      const flag = own ?? (argument.startsWith("-") ? undefined : /^--?[\w-]+$/.exec(args[index - 1] ?? "")?.[0]);
      const isNamed = (text: string): boolean => flag !== undefined && isSecretVariable(flag, text, {});
      const isSecret = (text: string): boolean => isNamed(text) || holdsKey(text);
      const value = argument.slice(label.length);
      if (!value) return argument;
      const wanted = settingName(this.#extension, flag && isSecretName(flag) ? flag : "argument");
      return (
        label +
        this.#extract(wanted, `The server's argument ${index + 1}${flag ? `, for ${flag}` : ""}.`, value, isSecret)
      );
    });
  }

  /** Some services put the key in the address. */
  address(url: string): string {
    return this.#extract(settingName(this.#extension, "url"), "The server's address.", url, addressHoldsKey);
  }

  secret(word: string, value: string): string {
    return this.#extract(settingName(this.#extension, word), `The ${word}.`, value, () => true);
  }

  #extract(name: string, description: string, value: string | undefined, isSecret: (text: string) => boolean): string {
    const setting = { description, required: true, secret: true };
    if (value === undefined) return this.add(name, { ...setting, secret: isSecret("") || undefined });
    // Such a value names its variables already.
    if (/\$\{\w/.test(value)) return value;
    if (UNFILLED.test(value) && (value || isSecret(value))) return this.add(name, { ...setting, secret: isSecret("") });
    return isSecret(value) ? this.add(name, setting, value) : value;
  }

  /** The host's environment wins over a stored setting, so a name that has another value in this shell is avoided. */
  #freeName(wanted: string, value: string | undefined): string {
    const isShadowed = value !== undefined && (process.env[wanted] ?? value) !== value;
    const isUsable = SETTING_NAME.test(wanted) && !settingNameProblem(this.#extension, wanted) && !isShadowed;
    const base = isUsable ? wanted : settingName(this.#extension, wanted);
    let name = base;
    for (let count = 2; Object.hasOwn(this.declared, name); count++) name = `${base}_${count}`;
    return name;
  }
}

function holdsKey(text: string): boolean {
  if (/^\w+:\/\//.test(text)) return addressHoldsKey(text);
  const isPath = isAbsolute(text) || existsSync(text);
  return !isPath && [...namedCredentialsIn(text), ...randomPartsIn(text)].length > 0;
}

export function addressHoldsKey(url: string): boolean {
  return credentialsInAddress(url).length > 0;
}
