import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export const TOKEN = "123456:only-for-tests";
export const OWNER = 1001;

interface Payload {
  chat_id?: number;
  message_thread_id?: number;
  text?: string;
  offset?: number;
  timeout?: number;
}

type Refusal = { error_code: number; description: string; parameters?: { retry_after: number } };
type Fault = Refusal | "disconnect" | undefined;

/** The part of Telegram's Bot API that the channel uses, on loopback, with its rules for offsets and lengths. */
export class BotApi {
  url = "";
  /** The accepted payloads of `sendMessage` and of `sendChatAction`. */
  readonly sent: Payload[] = [];
  readonly typing: Payload[] = [];
  /** Updates that no poll has confirmed yet. */
  unconfirmed: { update_id: number; message: object }[] = [];
  readonly #faults = new Map<string, Fault[]>();
  readonly #events = new EventEmitter();
  #lastId = 0;
  readonly #server = createServer(async (request, response) => {
    const [, token, method = ""] = request.url?.split("/") ?? [];
    const payload = (await json(request)) as Payload;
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
    const id = ++this.#lastId;
    const from = { id: user, is_bot: false, first_name: "User" };
    const type = chat === user ? "private" : "supergroup";
    const message = { message_id: id, date: 1, from, chat: { id: chat, type }, text, ...more };
    this.unconfirmed.push({ update_id: id, message });
    this.#events.emit("update");
  }

  /** The next calls of a method fail in these ways; `undefined` lets one through. */
  fail(method: string, ...faults: Fault[]): void {
    this.#faults.set(method, faults);
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #perform(method: string, payload: Payload): Promise<{ result: unknown } | Refusal> {
    const { text = "", offset = 0, timeout } = payload;
    switch (method) {
      case "getMe":
        return { result: { id: 123456, is_bot: true, first_name: "Golem", username: "test_bot" } };
      case "deleteWebhook":
        return { result: true };
      case "getUpdates":
        this.unconfirmed = this.unconfirmed.filter(({ update_id }) => update_id >= offset);
        if (timeout && this.unconfirmed.length === 0) await once(this.#events, "update");
        return { result: this.unconfirmed };
      case "sendChatAction":
        this.typing.push(payload);
        return { result: true };
      case "sendMessage":
        if (!text.trim()) return refusal(400, "Bad Request: message text is empty");
        if (text.length > 4096) return refusal(400, "Bad Request: message is too long");
        return { result: { message_id: this.sent.push(payload), text } };
      default:
        return refusal(404, "Not Found");
    }
  }
}

export function refusal(error_code: number, description: string, retry_after?: number): Refusal {
  return { error_code, description, ...(retry_after === undefined ? {} : { parameters: { retry_after } }) };
}
