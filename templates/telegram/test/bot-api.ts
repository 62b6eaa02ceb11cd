import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json, text as readText } from "node:stream/consumers";

export const TOKEN = "123456:only-for-tests";
export const OWNER = 1001;
export const BOT = { id: 123456, is_bot: true, first_name: "Golem", username: "test_bot" };

interface Payload {
  chat_id?: number;
  message_id?: number;
  message_thread_id?: number;
  text?: string;
  parse_mode?: string;
  reply_markup?: { inline_keyboard: { text: string; callback_data: string }[][] };
  file_id?: string;
  commands?: { command: string; description: string }[];
  /** Of an upload. */
  file?: { name: string; content: string };
  offset?: number;
  timeout?: number;
}

type Refusal = {
  error_code: number;
  description: string;
  parameters?: { retry_after?: number; migrate_to_chat_id?: number };
};
type Fault = Refusal | "disconnect" | undefined;

/** The part of Telegram's Bot API that the channel uses, on loopback, with its rules for offsets, lengths and buttons. */
export class BotApi {
  url = "";
  /** The accepted payloads of `sendMessage` and of `sendChatAction`. */
  readonly sent: Payload[] = [];
  readonly typing: Payload[] = [];
  /** The same for `editMessageText`, and for `sendPhoto` and `sendDocument`. */
  readonly edits: Payload[] = [];
  readonly uploads: (Payload & { method: string })[] = [];
  commands: Payload["commands"];
  /** The new ids of groups that have become supergroups. */
  readonly migrated = new Map<number | undefined, number>();
  /** Updates that no poll has confirmed yet. */
  unconfirmed: { update_id: number }[] = [];
  /** The names of the methods that were called. */
  readonly called: string[] = [];
  /** While the bot has a webhook, Telegram refuses every poll. */
  hasWebhook = false;
  readonly #files = new Map<string, string | Promise<string>>();
  #last = {};
  readonly #faults = new Map<string, Fault[]>();
  readonly #events = new EventEmitter();
  #lastId = 0;
  readonly #server = createServer(async (request, response) => {
    const [, token, method = "", file = ""] = request.url?.split("/") ?? [];
    if (token === "file")
      return response.writeHead(method === `bot${TOKEN}` ? 200 : 404).end(await this.#files.get(file));
    this.called.push(method);
    const payload = await payloadOf(request);
    const fault = token === `bot${TOKEN}` ? this.#faults.get(method)?.shift() : refusal(401, "Unauthorized");
    if (fault === "disconnect") return response.destroy();
    const answer = fault ?? (await this.#perform(method, payload));
    response.writeHead("error_code" in answer ? answer.error_code : 200, { "content-type": "application/json" });
    return response.end(JSON.stringify({ ok: "result" in answer, ...answer }));
  });

  static async start(): Promise<BotApi> {
    const api = new BotApi();
    await once(api.#server.listen(0, "127.0.0.1"), "listening");
    api.url = `http://127.0.0.1:${(api.#server.address() as AddressInfo).port}`;
    return api;
  }

  /** A user writes to the bot. `more` holds other fields of Telegram's `Message`. */
  receive(text: string | undefined, { user = OWNER, chat = user, ...more }: Record<string, unknown> = {}): void {
    const from = { id: user, is_bot: false, first_name: "User" };
    const type = chat === user ? "private" : "supergroup";
    const entities = [...(text ?? "").matchAll(/(?<!\S)(?:\/\w+(?:@\w+)?|@\w+)/g)].map(({ 0: words, index }) => ({
      type: words.startsWith("/") ? "bot_command" : "mention",
      offset: index,
      length: words.length,
    }));
    const message = { message_id: ++this.#lastId, date: 1, from, chat: { id: chat, type }, text, entities, ...more };
    this.#offer({ message });
  }

  /** The last update comes again. */
  repeat(): void {
    this.#offer(this.#last);
  }

  /** Gives the fields by which a message names the file. The download of a promise waits for it. */
  upload(content: string | Promise<string>): { file_id: string; file_size?: number } {
    const file_id = `file-${this.#files.size}`;
    this.#files.set(file_id, content);
    return { file_id, file_size: typeof content === "string" ? Buffer.byteLength(content) : undefined };
  }

  /** A user presses a button of the last message that had any. */
  press(index: number, user = OWNER): void {
    const at = this.sent.findLastIndex(({ reply_markup }) => reply_markup);
    const { chat_id = 0, reply_markup } = this.sent[at] ?? {};
    const message = {
      message_id: at + 1,
      date: 1,
      chat: { id: chat_id, type: chat_id > 0 ? "private" : "supergroup" },
    };
    const data = reply_markup?.inline_keyboard.flat()[index]?.callback_data;
    this.#offer({ callback_query: { id: String(++this.#lastId), from: { id: user }, message, data } });
  }

  /** The next calls of a method fail in these ways; `undefined` lets one through. */
  fail(method: string, ...faults: Fault[]): void {
    this.#faults.set(method, faults);
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  #offer(update: object): void {
    this.#last = update;
    this.unconfirmed.push({ ...update, update_id: ++this.#lastId });
    this.#events.emit("update");
  }

  async #perform(method: string, payload: Payload): Promise<{ result: unknown } | Refusal> {
    const { text = "", offset = 0, timeout } = payload;
    const migrate_to_chat_id = this.migrated.get(payload.chat_id);
    if (migrate_to_chat_id)
      return {
        ...refusal(400, "Bad Request: group chat was upgraded to a supergroup chat"),
        parameters: { migrate_to_chat_id },
      };
    switch (method) {
      case "getMe":
        return { result: BOT };
      case "setMyCommands":
        this.commands = payload.commands;
        return { result: true };
      case "editMessageText":
        if (!this.sent[(payload.message_id ?? 0) - 1]) return refusal(400, "Bad Request: message to edit not found");
        return { result: this.edits.push(payload) > 0 };
      case "sendPhoto":
      case "sendDocument":
        if (!payload.file?.content) return refusal(400, "Bad Request: file must be non-empty");
        return { result: { message_id: this.uploads.push({ ...payload, method }) } };
      case "getFile":
        return { result: { file_id: payload.file_id, file_path: payload.file_id } };
      case "answerCallbackQuery":
      case "editMessageReplyMarkup":
        return { result: true };
      case "deleteWebhook":
        this.hasWebhook = false;
        return { result: true };
      case "getUpdates":
        if (this.hasWebhook) return refusal(409, "Conflict: can't use getUpdates method while webhook is active");
        this.unconfirmed = this.unconfirmed.filter(({ update_id }) => update_id >= offset);
        if (timeout && this.unconfirmed.length === 0) await once(this.#events, "update");
        return { result: this.unconfirmed };
      case "sendChatAction":
        this.typing.push(payload);
        return { result: true };
      case "sendMessage":
        if (!text.trim()) return refusal(400, "Bad Request: message text is empty");
        // Telegram counts what is shown.
        if (text.replace(/<[^>]*>/g, "").replace(/&\w+;/g, "&").length > 4096)
          return refusal(400, "Bad Request: message is too long");
        if (payload.reply_markup?.inline_keyboard.flat().some((button) => Buffer.byteLength(button.callback_data) > 64))
          return refusal(400, "Bad Request: BUTTON_DATA_INVALID");
        return { result: { message_id: this.sent.push(payload), text } };
      default:
        return refusal(404, "Not Found");
    }
  }
}

/** grammY writes a form in a spelling that Telegram takes and `Response.formData()` does not. */
async function payloadOf(request: IncomingMessage): Promise<Payload> {
  const [, boundary] = /boundary=(.+)/.exec(request.headers["content-type"] ?? "") ?? [];
  if (!boundary) return (await json(request)) as Payload;
  const fields = (await readText(request)).split(`--${boundary}`).flatMap((part) => {
    const [, key, name, content = ""] = /name="(.+?)"(?:;filename=([^\r]+))?.*?\r\n\r\n(.*)\r\n$/s.exec(part) ?? [];
    return key ? [name ? ["file", { name, content }] : [key, Number(content) || content]] : [];
  });
  return Object.fromEntries(fields);
}

export function refusal(error_code: number, description: string, retry_after?: number): Refusal {
  return { error_code, description, ...(retry_after === undefined ? {} : { parameters: { retry_after } }) };
}
