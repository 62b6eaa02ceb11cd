import type { WebClient } from "@slack/web-api";
import { type Incoming, log } from "golem-agent-sdk";
import { fromMessage, isWritten, type Message, threadOf } from "./messages.js";
import type { Settings } from "./settings.js";

const UNREAD = { text: "(the message that began this thread, which could not be read)" };

type Receive = (message: Incoming) => Promise<void>;

/** Passes messages on in order, though some need a request first. None waits for another's download. */
export class Reader {
  botId = "";
  readonly #web: WebClient;
  readonly #settings: Settings;
  readonly #receive: Receive;
  #last: Promise<unknown> = Promise.resolve();

  constructor(web: WebClient, settings: Settings, receive: Receive) {
    this.#web = web;
    this.#settings = settings;
    this.#receive = receive;
  }

  /** Resolves once the message is stored. */
  async take(message: Message): Promise<void> {
    if (!isWritten(message, this.botId)) return;
    const passed = this.#last.then(async () =>
      fromMessage(message, await this.#parentOf(message), this.botId, this.#settings).map(this.#receive),
    );
    this.#last = passed.catch(() => {});
    await Promise.all(await passed);
  }

  /** Slack's way to reply to a message is a thread, and an event names only its id. */
  async #parentOf(message: Message): Promise<Message | undefined> {
    const { channel = "", user = "" } = message;
    const ts = threadOf(message);
    if (!ts || !this.#settings.users.includes(user)) return undefined;
    try {
      const [parent] = (await this.#web.conversations.replies({ channel, ts, limit: 1 })).messages ?? [];
      // A channel's thread is a conversation of its own, and has this message already if it was for the bot.
      const isKnown = !channel.startsWith("D") && this.#settings.users.includes(parent?.user ?? "");
      return isKnown && parent?.text?.includes(`<@${this.botId}>`) ? undefined : parent;
    } catch (error) {
      log.warn(
        `cannot read the message that began a thread: ${error}. Check that the app has the scopes in its README.`,
      );
      return UNREAD;
    }
  }
}
