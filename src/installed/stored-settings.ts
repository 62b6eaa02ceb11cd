import { isDeepStrictEqual } from "node:util";
import { isSecret, type Settings } from "../core/environment/settings.js";
import { stampOf } from "./changes.js";
import { readSettingsFile, settingsFileIn } from "./settings-file.js";

/** Nobody has said what a stored setting holds if it is not declared, so it is treated as a secret. */
export function isHidden(name: string, declared: Settings): boolean {
  return Object.hasOwn(declared, name) ? isSecret(name, declared) : name !== "GOLEM_LOG";
}

/** The part of settings.env that counts for this process: what its real environment does not have. */
export class StoredSettings {
  readonly #file: string;
  readonly #real = { ...process.env };
  #applied = new Map<string, string>();
  #stamp: string;

  constructor(stateFolder: string) {
    this.#file = settingsFileIn(stateFolder);
    this.#stamp = stampOf(this.#file);
  }

  get stamp(): string {
    return this.#stamp;
  }

  isInRealEnvironment(name: string): boolean {
    return Boolean(this.#real[name]?.trim());
  }

  get applied(): ReadonlyMap<string, string> {
    return this.#applied;
  }

  /** Puts the stored settings in `process.env`. */
  apply(): void {
    this.#applied = this.#read();
    Object.assign(process.env, Object.fromEntries(this.#applied));
  }

  /** Whether the file now differs from what was applied. Throws, once for each save, when the file cannot be read. */
  haveChanged(): boolean {
    const earlier = this.#stamp;
    this.#stamp = stampOf(this.#file);
    return this.#stamp !== earlier && !isDeepStrictEqual(this.#read(), this.#applied);
  }

  #read(): Map<string, string> {
    return new Map([...readSettingsFile(this.#file)].filter(([name]) => !this.isInRealEnvironment(name)));
  }
}
