import { homedir } from "node:os";
import { pathToFileURL } from "node:url";
import { Secrets } from "../../runtime/extension/secrets.js";
import type { EmbeddedHost } from "../host/host.js";
import { inJson } from "./json-text.js";

/** The Base64 of a shorter secret could be part of anything. */
const LEAST_ENCODED_LENGTH = 8;
/** Less of a secret tells little, and could be the end of anything. */
const LEAST_CUT_LENGTH = 6;
/** What follows a text that was cut. */
const CUT = /(?=…|\n\[(?:shortened|truncated))/;
const ESCAPE_OR_BASE64 = /\\(?:u\w{4}|.)|[\w+/%-]{9}[\w+/%-]*={0,2}/g;

/** Takes out of a text what a host knows to be secret or to belong to this machine, as it knows it now. */
export class Mask {
  readonly #secrets = new Secrets();
  readonly #encoded = new Secrets();
  /** By path. */
  readonly #placeholders = new Map<string, string>();
  /** By placeholder. */
  readonly #paths = new Map<string, string>();
  readonly #pathPattern: RegExp;

  constructor({ secrets, folders }: EmbeddedHost) {
    for (const secret of secrets.values) this.#secrets.add(secret);
    for (const form of secrets.values.flatMap(base64Of)) this.#encoded.add(form);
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

  /** JSON may spell any character of a secret as `\uXXXX`, and JSON within JSON doubles the backslash. */
  #withoutSecrets(text: string): string {
    const hidden = this.#redact(text);
    if (!hidden.includes("\\u")) return hidden;
    const decode = (escapes: string): string => inJson(JSON.parse(`"${escapes.replace(/\\+/g, "\\")}"`));
    const plain = hidden.replace(/(?:\\{1,4}u[\da-fA-F]{4})+/g, decode);
    const hiddenPlain = this.#redact(plain);
    return hiddenPlain === plain ? hidden : hiddenPlain;
  }

  /** Base64 is hidden whole, since the characters at a secret's two ends hold some of its bits. */
  #redact(text: string): string {
    const whole = (run: string): string => (this.#encoded.redact(run) === run ? run : "[secret]");
    return this.#withoutCutSecrets(this.#secrets.redact(text)).replace(ESCAPE_OR_BASE64, whole);
  }

  /** A result that was too long for the model may have been cut in the middle of a secret. */
  #withoutCutSecrets(text: string): string {
    const hideEnd = (piece: string): string => {
      for (const secret of this.#secrets.values) {
        const start = piece.lastIndexOf(secret.slice(0, LEAST_CUT_LENGTH));
        if (start !== -1 && secret.startsWith(piece.slice(start))) return `${piece.slice(0, start)}[secret]`;
      }
      return piece;
    };
    const pieces = text.split(CUT);
    return pieces.map((piece, index) => (index < pieces.length - 1 ? hideEnd(piece) : piece)).join("");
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
