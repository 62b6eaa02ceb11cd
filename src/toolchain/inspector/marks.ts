import { createHmac, randomBytes } from "node:crypto";
import type { Secrets } from "../../core/extension/secrets/secrets.js";
import { parseJson } from "../../core/protocol/json.js";
import { Refusal } from "../embedded-host/refusal.js";

const KEPT = 1000;
const MARK = /\[secret [\da-f]{8}\]/g;
const STRING_OR_MARKED_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(?:[\d.]|\[secret [\da-f]{8}\])+/g;
const QUOTED_OR_BARE_MARK = new RegExp(`"${MARK.source}"|${MARK.source}`, "g");

/**
 * Hides the secrets in a text that the page may send back, each behind a mark of its own such as `[secret 3f9a1c2e]`, and
 * puts them back when it does. So the page never has a secret, and a tool never gets a mark.
 */
export class Marks {
  readonly #secrets: Secrets;
  /** A page may keep a mark from an earlier run, which must not pass for one of this. */
  readonly #key = randomBytes(16);
  /** By mark, with the one that was shown longest ago first. */
  readonly #hidden = new Map<string, string>();

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  /** JSON stays JSON: a number that is hidden becomes a string. */
  hide(text: string): string {
    const marked = this.#secrets.redactData(text, (secret) => this.#mark(secret));
    if (marked === text || parseJson(text) === undefined) return marked;
    return marked.replace(STRING_OR_MARKED_NUMBER, (token) =>
      token.startsWith('"') || !token.includes("[") ? token : this.#mark(this.restore(token), '"'),
    );
  }

  restore(text: string): string {
    return text.replace(QUOTED_OR_BARE_MARK, (found) => this.#hidden.get(found) ?? found.replace(MARK, this.#secretOf));
  }

  readonly #secretOf = (mark: string): string => {
    const secret = this.#hidden.get(mark);
    if (secret !== undefined) return secret;
    throw new Refusal(
      400,
      `${mark} stands for a value that this run of golem dev does not know. Type the value in its place.`,
    );
  };

  #mark(secret: string, quote = ""): string {
    const mark = `${quote}[secret ${createHmac("sha256", this.#key)
      .update(quote + secret)
      .digest("hex")
      .slice(0, 8)}]${quote}`;
    this.#hidden.delete(mark);
    this.#hidden.set(mark, secret);
    if (this.#hidden.size > KEPT) this.#hidden.delete(this.#hidden.keys().next().value as string);
    return mark;
  }
}
