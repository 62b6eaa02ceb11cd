import { ChatChannel, type Incoming, type SendOptions } from "golem-agent-sdk";
import { Api, InlineKeyboard } from "grammy";
import type { CallbackQuery, Message, Update } from "grammy/types";
import { asSendError, isBadRequest } from "./errors.js";
import { filesOf } from "./files.js";
import { toHtml } from "./html.js";
import { poll } from "./poll.js";
import { readSettings } from "./settings.js";

/** A poll lasts 30 s, so a connection that is silent for longer is dead. */
const TIMEOUT_SECONDS = 60;
const GREETING = "Hello. Write to me, and Golem answers. You can send photos and files too.";

/** A Telegram bot. Each chat, and each topic of a forum, is one conversation. */
export class Telegram extends ChatChannel {
  readonly #settings = readSettings();
  readonly #api = new Api(this.#settings.token, { apiRoot: this.#settings.apiRoot, timeoutSeconds: TIMEOUT_SECONDS });
  users = this.#settings.users;
  maxLength = 4096;

  async listen(receive: (message: Incoming) => Promise<void>, stop: AbortSignal): Promise<void> {
    await poll(this.#api, stop, async ({ message, callback_query }: Update) => {
      const incoming = message ? this.#fromMessage(message) : callback_query && this.#fromPress(callback_query);
      if (incoming) await receive(incoming);
      if (callback_query) void this.#showPressed(callback_query);
    });
  }

  async send(chat: string, markdown: string, { choices, buttonId, signal }: SendOptions): Promise<void> {
    const { id, message_thread_id } = placeOf(chat);
    const buttons = choices?.map((choice, index) => [InlineKeyboard.text(choice, buttonId(index))]);
    // No previews, since Telegram would fetch any link that the model was tricked into writing.
    const options = { message_thread_id, link_preview_options: { is_disabled: true } };
    const post = (text: string, parse_mode?: "HTML"): Promise<unknown> =>
      this.#api.sendMessage(
        id,
        text,
        { ...options, parse_mode, reply_markup: buttons && { inline_keyboard: buttons } },
        signal as never,
      );
    await post(toHtml(markdown), "HTML")
      .catch((error) => (isBadRequest(error) ? post(markdown) : Promise.reject(error)))
      .catch((error) => Promise.reject(asSendError(error)));
  }

  async typing(chat: string): Promise<void> {
    const { id, message_thread_id } = placeOf(chat);
    await this.#api.sendChatAction(id, "typing", { message_thread_id });
  }

  /** A private chat has its user's id. */
  privateChat(user: string): string {
    return user;
  }

  #fromMessage(message: Message): Incoming | undefined {
    const { from, sender_chat, text = message.caption ?? "", location, contact } = message;
    const files = filesOf(message, this.#api, this.#settings);
    // All who write anonymously or as a channel, in every group, have the same stand-in user id.
    if (!from || sender_chat) return undefined;
    // Telegram's own notes, such as that somebody has joined, are messages too.
    if (!text && files.length === 0 && !location && !contact && !message.sticker) return undefined;
    // Another bot's messages are counted from 1 again.
    const id = `${this.#settings.botId}:${message.message_id}`;
    const reply = /^\/start(@\w+)?(\s|$)/.test(text) ? GREETING : undefined;
    return { id, ...chatOf(message), sender: String(from.id), text, files, reply };
  }

  #fromPress({ id, from, message, data }: CallbackQuery): Incoming | undefined {
    return message && { id: `press:${id}`, ...chatOf(message), sender: String(from.id), text: "", button: data ?? "" };
  }

  /** Stops the button's spinner, and takes the buttons away. Neither matters enough to try again. */
  async #showPressed({ id, from, message }: CallbackQuery): Promise<void> {
    const isAdmitted = message && this.users.includes(String(from.id));
    const removal = isAdmitted && this.#api.editMessageReplyMarkup(message.chat.id, message.message_id);
    await Promise.allSettled([this.#api.answerCallbackQuery(id), removal]);
  }
}

/** Outside a forum, a reply has a thread id too, but belongs to the chat's one conversation. */
function chatOf({ chat, is_topic_message, message_thread_id }: Message): Pick<Incoming, "chat" | "isGroup"> {
  return {
    chat: is_topic_message ? `${chat.id}:${message_thread_id}` : String(chat.id),
    isGroup: chat.type !== "private",
  };
}

function placeOf(chat: string): { id: number; message_thread_id: number | undefined } {
  const [id = 0, message_thread_id] = chat.split(":").map(Number);
  return { id, message_thread_id };
}
