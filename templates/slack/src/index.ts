import { WebClient } from "@slack/web-api";
import { ChatChannel, type Incoming, log, type SendOptions } from "golem-agent-sdk";
import { fromEnvelope, fromMessage } from "./messages.js";
import { missedIn } from "./missed.js";
import { toMrkdwn } from "./mrkdwn.js";
import { noteSent } from "./sent.js";
import { readSettings } from "./settings.js";
import { stayConnected } from "./socket.js";
import { asSendError, clientOptions } from "./web-api.js";

const LABEL_LENGTH = 75;

/** A Slack app in Socket Mode. Each direct chat, and each thread in which it is mentioned, is one conversation. */
export class Slack extends ChatChannel {
  readonly #settings = readSettings();
  readonly #web = new WebClient(this.#settings.botToken, clientOptions(this.#settings.apiUrl));
  users = this.#settings.users;
  /** Slack advises 4,000 at most, and escaping adds a little. */
  maxLength = 3500;

  async listen(receive: (message: Incoming) => Promise<void>, stop: AbortSignal): Promise<void> {
    let botId = "";
    await stayConnected(this.#settings, stop, {
      prepare: async () => {
        botId = (await this.#web.auth.test()).user_id ?? "";
      },
      catchUp: async () => {
        for (const user of this.users) {
          await this.#catchUp(user, botId, receive).catch((error) => log.warn(`cannot read ${user}'s chat: ${error}`));
        }
      },
      handle: async (envelope) => {
        const message = fromEnvelope(envelope, botId, this.#settings);
        if (message) await receive(message);
      },
    });
  }

  async send(chat: string, markdown: string, { choices, buttonId }: SendOptions): Promise<void> {
    const [channel = "", thread_ts] = chat.split(":");
    const elements = choices?.map((choice, index) => ({
      type: "button" as const,
      action_id: buttonId(index),
      text: { type: "plain_text" as const, text: labelOf(choice) },
    }));
    const { ts } = await this.#web.chat
      .postMessage({
        channel,
        thread_ts,
        text: toMrkdwn(markdown),
        // In `blocks` the buttons would take the place of the text.
        attachments: elements && [{ blocks: [{ type: "actions", elements }] }],
        // No previews, since Slack would fetch any link that the model was tricked into writing.
        unfurl_links: false,
        unfurl_media: false,
      })
      .catch((error) => Promise.reject(asSendError(error)));
    if (ts) noteSent(ts);
  }

  async privateChat(user: string): Promise<string> {
    const { channel } = await this.#web.conversations.open({ users: user });
    return channel?.id ?? user;
  }

  async #catchUp(user: string, botId: string, receive: (message: Incoming) => Promise<void>): Promise<void> {
    for (const missed of await missedIn(this.#web, await this.privateChat(user))) {
      const message = fromMessage(missed, botId, this.#settings);
      if (message) await receive(message);
    }
  }
}

function labelOf(choice: string): string {
  return choice.length > LABEL_LENGTH ? `${choice.slice(0, LABEL_LENGTH - 1).replace(/\p{Cs}$/u, "")}…` : choice;
}
