import { homedir } from "node:os";
import { pathToFileURL } from "node:url";
import type { Secrets } from "../../core/extension/secrets/secrets.js";
import { escapeRegExp } from "../../core/util/text.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { inJson } from "./json-text.js";

/** Takes out of a text what a host knows to be secret or to belong to this machine. */
export class Mask {
  readonly #secrets: Secrets;
  /** The label of each path, in each of its spellings. */
  readonly #labels = new Map<string, string>();
  /** The path of each label. */
  readonly #paths = new Map<string, string>();
  readonly #pathPattern: RegExp;

  constructor({ secrets, folders }: EmbeddedHost) {
    this.#secrets = secrets;
    this.#name(homedir(), "[golem:home]");
    for (const [name, { folder, stateRoot }] of folders) {
      this.#name(folder, `[golem:folder:${name}]`);
      this.#name(stateRoot, "[golem:state]");
    }
    const paths = [...this.#labels.keys()].sort((a, b) => b.length - a.length);
    const any = paths.map(escapeRegExp).join("|") || "(?!)";
    // A path counts only as a whole, though in JSON it may follow the `n` of a line break.
    this.#pathPattern = new RegExp(`(?:(?<![\\w.-])|(?<=\\\\[nrt]))(?:${any})(?![\\w-]|\\.\\w)`, "g");
  }

  readonly hide = (text: string): string =>
    this.#secrets.redactData(text).replace(this.#pathPattern, (path) => this.#labels.get(path) ?? path);

  readonly hasSecret = (text: string): boolean => this.#secrets.redactData(text) !== text;

  /** Puts this machine's paths back. */
  restore(text: string, spell: (path: string) => string = (path) => path): string {
    return text.replace(/\[golem:[^\][]+\]/g, (label) => {
      const path = this.#paths.get(label);
      return path === undefined ? label : spell(path);
    });
  }

  #name(path: string, label: string): void {
    if (path.length < 2) return;
    this.#paths.set(label, path);
    for (const form of [path, inJson(path), pathToFileURL(path).pathname]) this.#labels.set(form, label);
  }
}
