import { ChatChannel, type Incoming, log, type SendOptions } from "golem-agent-sdk";
import { Api, InlineKeyboard, InputFile } from "grammy";
import type { CallbackQuery, Update } from "grammy/types";
import { asSendError, describe, isBadRequest, newChatIdIn } from "./errors.js";
import { filesOf } from "./files.js";
import { toHtml } from "./html.js";
import { fromPress, Messages } from "./messages.js";
import { logIn, poll } from "./poll.js";
import { readSettings } from "./settings.js";
import { currentIdOf, noteMove } from "./supergroups.js";

/** A poll lasts 30 s, so a connection that is silent for longer is dead. */
const TIMEOUT_SECONDS = 60;
const PHOTO_TYPES = ["image/jpeg", "image/png", "image/webp"];
const PHOTO_BYTES = 10 * 2 ** 20;
/** No previews, since Telegram would fetch any link that the model was tricked into writing. */
const AS_HTML = { parse_mode: "HTML", link_preview_options: { is_disabled: true } } as const;

/** A Telegram bot. Each chat, and each topic of a forum, is one conversation. */
export class Telegram extends ChatChannel {
  readonly #settings = readSettings();
  readonly #api = new Api(this.#settings.token, { apiRoot: this.#settings.apiRoot, timeoutSeconds: TIMEOUT_SECONDS });
  /** An upload takes longer, and its signal ends it. */
  readonly #uploads = new Api(this.#settings.token, { apiRoot: this.#settings.apiRoot });
  users = this.#settings.users;
  maxLength = 4096;
  maxSendSize = 50 * 2 ** 20;

  async listen(receive: (message: Incoming) => Promise<void>, stop: AbortSignal): Promise<void> {
    const bot = await logIn(this.#api, stop);
    log.info(`listening as @${bot.username}`);
    this.#api
      .setMyCommands(this.commands.map(({ name, description }) => ({ command: name, description })))
      .catch((error) => log.warn(`the commands are not in Telegram's menu: ${describe(error)}`));
    const messages = new Messages(bot, (message) => filesOf(message, this.#api, this.#settings));
    await poll(this.#api, stop, async ({ message, callback_query }: Update) => {
      if (message?.migrate_from_chat_id) noteMove(message.migrate_from_chat_id, message.chat.id);
      const incoming = message ? messages.read(message) : callback_query && fromPress(callback_query);
      if (incoming) await receive(incoming);
      if (callback_query) void this.#showPressed(callback_query);
    });
  }

  async send(chat: string, markdown: string, { choices, buttonId, isQuiet, signal }: SendOptions): Promise<number> {
    const buttons = choices?.map((choice, index) => [InlineKeyboard.text(choice, buttonId(index))]);
    const options = {
      ...AS_HTML,
      disable_notification: isQuiet,
      reply_markup: buttons && { inline_keyboard: buttons },
    };
    const sent = await this.#inChat(chat, (id, message_thread_id) =>
      this.#api.sendMessage(id, toHtml(markdown), { ...options, message_thread_id }, signal as never),
    );
    return sent.message_id;
  }

  async sendFile(chat: string, file: File, { signal }: Pick<SendOptions, "signal">): Promise<void> {
    const content = new InputFile(new Uint8Array(await file.arrayBuffer()), file.name);
    await this.#inChat(chat, (id, message_thread_id) => {
      const asDocument = (): Promise<unknown> =>
        this.#uploads.sendDocument(id, content, { message_thread_id }, signal as never);
      if (!PHOTO_TYPES.includes(file.type) || file.size > PHOTO_BYTES) return asDocument();
      // Telegram refuses a photo that is very wide or tall.
      return this.#uploads
        .sendPhoto(id, content, { message_thread_id }, signal as never)
        .catch((error) => (isBadRequest(error) ? asDocument() : Promise.reject(error)));
    });
  }

  async edit(chat: string, message: string, markdown: string): Promise<void> {
    await this.#inChat(chat, (id) => this.#api.editMessageText(id, Number(message), toHtml(markdown), AS_HTML));
  }

  async typing(chat: string): Promise<void> {
    await this.#inChat(chat, (id, message_thread_id) => this.#api.sendChatAction(id, "typing", { message_thread_id }));
  }

  /** A private chat has its user's id. */
  privateChat(user: string): string {
    return user;
  }

  /** Makes a call in a chat and its topic, wherever the chat has moved. */
  async #inChat<Result>(chat: string, call: (id: number, topic?: number) => Promise<Result>): Promise<Result> {
    const [id = 0, topic] = chat.split(":").map(Number);
    return call(currentIdOf(id), topic)
      .catch((error) => {
        const newId = newChatIdIn(error);
        if (newId === undefined) throw error;
        noteMove(id, newId);
        return call(newId, topic);
      })
      .catch((error) => Promise.reject(asSendError(error)));
  }

  /** Stops the button's spinner, and takes the buttons away. Neither matters enough to try again. */
  async #showPressed({ id, from, message }: CallbackQuery): Promise<void> {
    const isAdmitted = message && this.users.includes(String(from.id));
    const removal = isAdmitted && this.#api.editMessageReplyMarkup(message.chat.id, message.message_id);
    await Promise.allSettled([this.#api.answerCallbackQuery(id), removal]);
  }
}
