import { homedir } from "node:os";
import { pathToFileURL } from "node:url";
import type { Secrets } from "../../core/extension/secrets/secrets.js";
import { escapeRegExp } from "../../core/util/text.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { inJson } from "./json-text.js";

/** Takes out of a text what a host knows to be secret or to belong to this machine. */
export class Mask {
  readonly #secrets: Secrets;
  /** By path. */
  readonly #placeholders = new Map<string, string>();
  /** By placeholder. */
  readonly #paths = new Map<string, string>();
  readonly #pathPattern: RegExp;

  constructor({ secrets, folders }: EmbeddedHost) {
    this.#secrets = secrets;
    this.#name(homedir(), "[golem:home]");
    for (const [name, { folder, stateRoot }] of folders) {
      this.#name(folder, `[golem:folder:${name}]`);
      this.#name(stateRoot, "[golem:state]");
    }
    const paths = [...this.#placeholders.keys()].sort((a, b) => b.length - a.length);
    const any = paths.map(escapeRegExp).join("|") || "(?!)";
    // A path counts only as a whole, though in JSON it may follow the `n` of a line break.
    this.#pathPattern = new RegExp(`(?:(?<![\\w.-])|(?<=\\\\[nrt]))(?:${any})(?![\\w-]|\\.\\w)`, "g");
  }

  readonly hide = (text: string): string =>
    this.#secrets.redactData(text).replace(this.#pathPattern, (path) => this.#placeholders.get(path) ?? path);

  /** Puts this machine's paths back. */
  restore(text: string, spell: (path: string) => string = (path) => path): string {
    return text.replace(/\[golem:[^\][]+\]/g, (placeholder) => {
      const path = this.#paths.get(placeholder);
      return path === undefined ? placeholder : spell(path);
    });
  }

  #name(path: string, placeholder: string): void {
    if (path.length < 2) return;
    this.#paths.set(placeholder, path);
    for (const form of [path, inJson(path), pathToFileURL(path).pathname]) this.#placeholders.set(form, placeholder);
  }
}
