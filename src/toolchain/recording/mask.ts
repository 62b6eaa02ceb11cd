import { homedir } from "node:os";
import { pathToFileURL } from "node:url";
import { Secrets } from "../../runtime/extension/secrets.js";
import type { EmbeddedHost } from "../host/host.js";
import { inJson } from "./json-text.js";

/** The Base64 of a shorter secret could be part of anything. */
const LEAST_ENCODED_LENGTH = 8;

/** Takes out of a text what a host knows to be secret or to belong to this machine, as it knows it now. */
export class Mask {
  readonly #secrets = new Secrets();
  /** By path. */
  readonly #placeholders = new Map<string, string>();
  /** By placeholder. */
  readonly #paths = new Map<string, string>();
  readonly #pathPattern: RegExp;

  constructor({ secrets, folders }: EmbeddedHost) {
    for (const secret of secrets.values) for (const form of [secret, ...base64Of(secret)]) this.#secrets.add(form);
    this.#name(homedir(), "[golem:home]");
    for (const [name, { folder, stateRoot }] of folders) {
      this.#name(folder, `[golem:folder:${name}]`);
      this.#name(stateRoot, "[golem:state]");
    }
    const paths = [...this.#placeholders.keys()].sort((a, b) => b.length - a.length);
    const any = paths.map((path) => path.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|") || "(?!)";
    // A path counts only as a whole, though in JSON it may follow the `n` of a line break.
    this.#pathPattern = new RegExp(`(?:(?<![\\w.-])|(?<=\\\\[nrt]))(?:${any})(?![\\w-]|\\.\\w)`, "g");
  }

  readonly hide = (text: string): string =>
    this.#withoutSecrets(text).replace(this.#pathPattern, (path) => this.#placeholders.get(path) ?? path);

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

  /** JSON may spell any character of a secret as `\uXXXX`. */
  #withoutSecrets(text: string): string {
    const hidden = this.#secrets.redact(text);
    if (!hidden.includes("\\u")) return hidden;
    const plain = hidden.replace(/\\\\|(?:\\u[\da-fA-F]{4})+/g, (escapes) => inJson(JSON.parse(`"${escapes}"`)));
    const hiddenPlain = this.#secrets.redact(plain);
    return hiddenPlain === plain ? hidden : hiddenPlain;
  }
}

/** It may begin at any of three bytes of a group, as it does after the user's name in a Basic header. */
function base64Of(secret: string): string[] {
  if (secret.length < LEAST_ENCODED_LENGTH) return [];
  return [0, 1, 2].flatMap((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(secret)]);
    const own = [Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3)];
    return [bytes.toString("base64").slice(...own), bytes.toString("base64url").slice(...own)];
  });
}
