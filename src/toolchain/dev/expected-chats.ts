import type { Awaitable } from "../../core/util/waiting.js";

/**
 * Whether any extension that we run has a `ChatChannel`. A message must wait for one that is starting or was killed, as
 * it would under the real host, and not go to the terminal or to a test's script meanwhile.
 */
export class ExpectedChats {
  /** By the extension's folder. */
  readonly #hasChat = new Map<string, Promise<boolean>>();

  /** `hasChat` gives `undefined` when that start fails, and then what was known before stands. */
  note(folder: string, namesChannel: Awaitable<boolean>, hasChat: Promise<boolean | undefined>): void {
    const earlier = this.#hasChat.get(folder) ?? false;
    // The code that is loading may itself wait for a message to be delivered, so it is waited for only if it can matter.
    const find = async (): Promise<boolean> =>
      ((await namesChannel) || (await earlier)) && ((await hasChat) ?? earlier);
    this.#hasChat.set(folder, find());
  }

  async areAny(): Promise<boolean> {
    return (await Promise.all(this.#hasChat.values())).includes(true);
  }
}
