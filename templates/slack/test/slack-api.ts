import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { type WebSocket, WebSocketServer } from "ws";

export const BOT_TOKEN = "xoxb-only-for-tests";
export const APP_TOKEN = "xapp-only-for-tests";
export const OWNER = "U1001";
export const BOT = "UBOT";

type Fields = Record<string, string>;
type Stored = { channel: string; ts: string } & Record<string, unknown>;
/** A string is Slack's name for a refusal, and a number is the seconds of a rate limit. */
type Fault = string | number | { disconnect: true };

/** The part of Slack's Web API and Socket Mode that the channel uses, on loopback. */
export class SlackApi {
  url = "";
  connections = 0;
  /** The accepted fields of `chat.postMessage`. */
  readonly sent: Fields[] = [];
  /** The same for `chat.update`. */
  readonly edits: Fields[] = [];
  /** The files that the bot has shared. */
  readonly uploads: { channel: string; thread_ts?: string; name: string; content: string }[] = [];
  /** The texts that came with acknowledgements. */
  readonly ephemeral: string[] = [];
  /** Envelopes by id. They come again on the next connection. */
  readonly unacknowledged = new Map<string, object>();
  readonly #history: Stored[] = [];
  readonly #files: string[] = [];
  readonly #drafts: { name: string; content: string }[] = [];
  readonly #faults = new Map<string, Fault[]>();
  #socket: WebSocket | undefined;
  #last = {};
  #count = 0;
  readonly #server = createServer(async (request, response) => {
    const [, kind, method = ""] = request.url?.split("/") ?? [];
    const token = method === "apps.connections.open" ? APP_TOKEN : BOT_TOKEN;
    const isAuthed = request.headers.authorization === `Bearer ${token}`;
    if (kind === "files") return response.writeHead(isAuthed ? 200 : 403).end(this.#files[Number(method)]);
    if (kind === "upload") {
      const headers = { "content-type": request.headers["content-type"] ?? "" };
      const [file] = (await new Response(await readText(request), { headers }).formData()).values();
      Object.assign(this.#drafts[Number(method)] ?? {}, { content: await (file as File).text() });
      return response.end("OK");
    }
    const fields = Object.fromEntries(new URLSearchParams(await readText(request)));
    const fault = isAuthed ? this.#faults.get(method)?.shift() : "invalid_auth";
    if (typeof fault === "object") return response.destroy();
    if (typeof fault === "number") return response.writeHead(429, { "retry-after": String(fault) }).end();
    const answer = fault ?? this.#perform(method, fields);
    response.writeHead(200, { "content-type": "application/json" });
    return response.end(
      JSON.stringify(typeof answer === "string" ? { ok: false, error: answer } : { ok: true, ...answer }),
    );
  });
  readonly #sockets = new WebSocketServer({ server: this.#server }).on("connection", (socket) => {
    this.#socket = socket;
    this.connections++;
    socket.on("error", () => {});
    socket.on("message", (data) => {
      const { envelope_id, payload } = JSON.parse(String(data));
      this.unacknowledged.delete(envelope_id);
      if (payload?.text) this.ephemeral.push(payload.text);
    });
    for (const envelope of [{ type: "hello" }, ...this.unacknowledged.values()]) socket.send(JSON.stringify(envelope));
  });

  static async start(): Promise<SlackApi> {
    const api = new SlackApi();
    await once(api.#server.listen(0, "127.0.0.1"), "listening");
    api.url = `http://127.0.0.1:${(api.#server.address() as AddressInfo).port}/api`;
    return api;
  }

  /** A user writes to the bot: directly, or in a channel. `more` holds other fields of the event. Gives its `ts`. */
  receive(text: string, { user = OWNER, channel = `D${user}`, ...more }: Record<string, unknown> = {}): string {
    const message = this.store({ channel: String(channel), user, text, ...more });
    const kind = message.channel.startsWith("D") ? { type: "message", channel_type: "im" } : { type: "app_mention" };
    const envelope = { type: "events_api", payload: { type: "event_callback", event: { ...kind, ...message } } };
    if (user !== BOT) this.#last = envelope;
    this.#offer(envelope);
    return message.ts;
  }

  /** A message that is in a chat's history, and of which no event tells. */
  store(fields: { channel: string } & Record<string, unknown>): Stored {
    const message = { ...fields, ts: this.#timestamp() };
    this.#history.push(message);
    Object.assign(this.#history.find(({ ts }) => ts === fields.thread_ts) ?? {}, { latest_reply: message.ts });
    return message;
  }

  /** The last message of a user comes again, in a new envelope. */
  repeat(): void {
    this.#offer(this.#last);
  }

  /** Gives the fields by which a message names the file. */
  upload(name: string, content: string): object {
    const url_private_download = new URL(`/files/${this.#files.push(content) - 1}`, this.url).href;
    return { name, size: Buffer.byteLength(content), url_private_download };
  }

  /** The owner presses a button of the last message that had any. */
  press(index: number): void {
    const { channel, thread_ts, attachments = "" } = this.sent.findLast((message) => message.attachments) ?? {};
    const { action_id } = JSON.parse(attachments)[0].blocks[0].elements[index];
    const actions = [{ type: "button", action_id, action_ts: this.#timestamp() }];
    const place = { channel: { id: channel }, message: { ts: this.#timestamp(), thread_ts } };
    this.#offer({ type: "interactive", payload: { type: "block_actions", user: { id: OWNER }, ...place, actions } });
  }

  /** The owner picks a command from the menu. */
  command(command: string, channel_id = `D${OWNER}`): void {
    const payload = { command, text: "", user_id: OWNER, channel_id, trigger_id: this.#timestamp() };
    this.#offer({ type: "slash_commands", accepts_response_payload: true, payload });
  }

  /** Slack does this every few hours. */
  askToReconnect(): void {
    this.#socket?.send(JSON.stringify({ type: "disconnect", reason: "refresh_requested" }));
  }

  /** The next calls of a method fail in these ways. */
  fail(method: string, ...faults: Fault[]): void {
    this.#faults.set(method, faults);
  }

  close(): void {
    for (const socket of this.#sockets.clients) socket.terminate();
    this.#server.close().closeAllConnections();
  }

  #timestamp(): string {
    return (Date.now() / 1000).toFixed(3) + String(++this.#count).padStart(3, "0");
  }

  #offer(event: object): void {
    const envelope = { ...event, envelope_id: this.#timestamp() };
    this.unacknowledged.set(envelope.envelope_id, envelope);
    this.#socket?.send(JSON.stringify(envelope));
  }

  #perform(method: string, fields: Fields): object | string {
    const { channel = "", text, attachments = "[]" } = fields;
    switch (method) {
      case "auth.test":
        return { user_id: BOT };
      case "apps.connections.open":
        return { url: this.url.replace("http", "ws") };
      case "conversations.open":
        return { channel: { id: `D${fields.users}` } };
      case "conversations.history": {
        const { oldest, limit = "100" } = fields;
        const all = this.#history.filter((one) => one.channel === channel && !one.thread_ts && one.ts > (oldest ?? ""));
        // With only `oldest`, the page begins there. It is newest first either way.
        return { messages: (oldest ? all.slice(0, Number(limit)) : all.slice(-limit)).reverse() };
      }
      case "conversations.replies": {
        const parent = this.#history.find((one) => one.channel === channel && one.ts === fields.ts);
        return parent
          ? { messages: [parent, ...this.#history.filter((one) => one.thread_ts === fields.ts)] }
          : "thread_not_found";
      }
      case "chat.update":
        if (!this.#history.some(({ ts }) => ts === fields.ts)) return "message_not_found";
        this.edits.push(fields);
        return { ts: fields.ts };
      case "files.getUploadURLExternal": {
        const index = this.#drafts.push({ name: fields.filename ?? "", content: "" }) - 1;
        return { file_id: `F${index}`, upload_url: new URL(`/upload/${index}`, this.url).href };
      }
      case "files.completeUploadExternal": {
        const { channel_id = "", thread_ts } = fields;
        const files: { id: string }[] = JSON.parse(fields.files ?? "[]");
        for (const draft of this.#drafts.filter((_, index) => files.some(({ id }) => id === `F${index}`)))
          this.uploads.push({ channel: channel_id, thread_ts, ...draft });
        this.receive("", { user: BOT, channel: channel_id, subtype: "file_share", files });
        return { files };
      }
      case "chat.postMessage": {
        const buttons: { text: { text: string } }[] = JSON.parse(attachments)[0]?.blocks[0].elements ?? [];
        if (!text) return "no_text";
        if (buttons.length > 25 || buttons.some((button) => button.text.text.length > 75)) return "invalid_attachments";
        this.sent.push(fields);
        // The bot hears its own direct messages.
        return { ts: this.receive(text, { user: BOT, bot_id: "B1", channel }) };
      }
      default:
        return "unknown_method";
    }
  }
}
