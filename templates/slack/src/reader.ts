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
  /** The threads in channels whose first message has been read. */
  readonly #begun = new Set<string>();
  #last: Promise<unknown> = Promise.resolve();

  constructor(web: WebClient, settings: Settings, receive: Receive) {
    this.#web = web;
    this.#settings = settings;
    this.#receive = receive;
  }

  /** Resolves once the message is stored. */
  async take(message: Message): Promise<void> {
    if (isWritten(message, this.botId))
      await this.pass(async () => fromMessage(message, await this.#parentOf(message), this.botId, this.#settings));
  }

  /** The same for whatever `read` gives. */
  async pass(read: () => Promise<Incoming[]> | Incoming[]): Promise<void> {
    const passed = this.#last.then(async () => (await read()).map(this.#receive));
    this.#last = passed.catch(() => {});
    await Promise.all(await passed);
  }

  /** Slack's way to reply to a message is a thread, and an event names only its id. */
  async #parentOf(message: Message): Promise<Message | undefined> {
    const { channel = "", user = "" } = message;
    const { users } = this.#settings;
    const ts = threadOf(message);
    if (!ts || !users.includes(user) || this.#begun.has(channel + ts)) return undefined;
    // A channel's thread is a conversation of its own, which needs that message once, unless it was for the bot.
    const isOwnConversation = !channel.startsWith("D");
    if (isOwnConversation) this.#begun.add(channel + ts);
    try {
      const [parent] = (await this.#web.conversations.replies({ channel, ts, limit: 1 })).messages ?? [];
      const wasForBot = users.includes(parent?.user ?? "") && parent?.text?.includes(`<@${this.botId}>`);
      return isOwnConversation && wasForBot ? undefined : parent;
    } catch (error) {
      log.warn(
        `cannot read the message that began a thread: ${error}. Check that the app has the scopes in its README.`,
      );
      return UNREAD;
    }
  }
}
