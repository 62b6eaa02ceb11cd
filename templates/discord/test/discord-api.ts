import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { type WebSocket, WebSocketServer } from "ws";

export const TOKEN = "only.for.tests";
export const OWNER = "1001";
export const BOT = "42";
export const GUILD = "7";
export const BOT_ROLE = "43";

interface Body {
  content?: string;
  recipient_id?: string;
  name?: string;
  /** Of an upload. */
  file?: { name: string; content: string };
  components?: { components: { label: string; custom_id: string }[] }[];
}

type Stored = { id: string; channel_id: string } & Record<string, unknown>;
type Answer = [status: number, body?: object];

/** The id of the direct chat with a user. */
export function chatWith(user: string): string {
  return `900${user}`;
}

/** The part of Discord's API and gateway that the channel uses, on loopback, with its limits on text and buttons. */
export class DiscordApi {
  url = "";
  /** How many sessions have begun. */
  sessions = 0;
  /** The accepted messages. */
  readonly sent: (Body & { channel: string })[] = [];
  /** The same for edits and for uploads. */
  readonly edits: Body[] = [];
  readonly uploads: (Body & { channel: string })[] = [];
  /** The names of the application's commands. */
  readonly commands = new Set<string | undefined>();
  /** Each request, as its method and its path without ids: `POST channels/typing`. */
  readonly called: string[] = [];
  readonly #history: Stored[] = [];
  readonly #files: string[] = [];
  readonly #faults = new Map<string, (Answer | "disconnect")[]>();
  /** Events wait here for a session, which those of the real gateway do not. */
  readonly #waiting: object[] = [];
  #socket: WebSocket | undefined;
  #last = {};
  #count = 10_000;
  readonly #server = createServer(async (request, response) => {
    const path = new URL(request.url ?? "", this.url).pathname.replace("/api/v10/", "");
    const id = /\d+/.exec(path)?.[0] ?? "";
    if (path.startsWith("/files/")) return response.end(this.#files[Number(id)]);
    const route = `${request.method} ${path.replace(/\/\d+/g, "")}`;
    this.called.push(route);
    const body = await bodyOf(request);
    const isAuthed = request.headers.authorization === `Bot ${TOKEN}` || path.startsWith("interactions");
    const fault = isAuthed ? this.#faults.get(route)?.shift() : refusal(401, "401: Unauthorized");
    if (fault === "disconnect") return response.destroy();
    const [status, answer] = fault ?? this.#perform(route, id, body);
    const headers = {
      ...(answer && { "content-type": "application/json" }),
      ...(status === 429 && { "retry-after": "1" }),
    };
    return response.writeHead(status, headers).end(JSON.stringify(answer));
  });
  readonly #sockets = new WebSocketServer({ server: this.#server }).on("connection", (socket) => {
    socket.on("error", () => {});
    socket.on("message", (data) => this.#onPacket(socket, JSON.parse(String(data)).op));
    socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: 41_250 } }));
  });

  static async start(): Promise<DiscordApi> {
    const api = new DiscordApi();
    await once(api.#server.listen(0, "127.0.0.1"), "listening");
    api.url = `http://127.0.0.1:${(api.#server.address() as AddressInfo).port}/api`;
    return api;
  }

  /** A user writes. `more` holds other fields of Discord's message. */
  receive(content: string, user = OWNER, more: object = {}): void {
    this.#last = { t: "MESSAGE_CREATE", d: this.store(content, user, more) };
    this.#dispatch(this.#last);
  }

  /** A message that is in a chat's history, and of which no event tells. */
  store(content: string, user = OWNER, more: object = {}): Stored {
    const message = {
      id: String(++this.#count),
      channel_id: chatWith(user),
      type: 0,
      author: { id: user, username: "user", bot: user === BOT },
      content,
      timestamp: new Date().toISOString(),
      mentions: content.includes(`<@${BOT}>`) ? [{ id: BOT }] : [],
      mention_roles: [...content.matchAll(/<@&(\d+)>/g)].map(([, id]) => id),
      attachments: [],
      embeds: [],
      ...more,
    };
    this.#history.push(message);
    return message;
  }

  /** The last message of a user comes again. */
  repeat(): void {
    this.#dispatch(this.#last);
  }

  /** Gives the fields by which a message names the file. */
  upload(filename: string, content: string): object {
    const url = new URL(`/files/${this.#files.push(content) - 1}`, this.url).href;
    return { id: "1", filename, size: Buffer.byteLength(content), url };
  }

  /** The owner presses a button of the last message that had any. */
  press(index: number): void {
    const { channel, components = [] } = this.sent.findLast((message) => message.components?.length) ?? {};
    const { custom_id } = components.flatMap((row) => row.components)[index] ?? {};
    const message = this.#history.findLast(({ channel_id }) => channel_id === channel);
    this.#interact(channel, { type: 3, message, data: { component_type: 2, custom_id } });
  }

  /** The owner picks a command from the menu. */
  command(name: string): void {
    if (this.commands.has(name)) this.#interact(chatWith(OWNER), { type: 2, data: { id: "1", type: 1, name } });
  }

  /** Ends the connection with one of the gateway's close codes. */
  hangUp(code: number): void {
    this.#socket?.close(code);
  }

  /** The next requests of a route fail in these ways. */
  fail(route: string, ...faults: (Answer | "disconnect")[]): void {
    this.#faults.set(route, faults);
  }

  close(): void {
    for (const socket of this.#sockets.clients) socket.terminate();
    this.#server.close().closeAllConnections();
  }

  #interact(channel: string | undefined, fields: object): void {
    const user = { id: OWNER, username: "user" };
    const d = {
      ...{ id: String(++this.#count), application_id: BOT, token: "press", entitlements: [], ...fields },
      ...{ user, channel: { id: channel, type: 1, recipients: [user] }, authorizing_integration_owners: {} },
    };
    this.#dispatch({ t: "INTERACTION_CREATE", d });
  }

  #onPacket(socket: WebSocket, op: number): void {
    const [heartbeat, identify, resume] = [1, 2, 6];
    if (op === heartbeat) socket.send(JSON.stringify({ op: 11 }));
    if (op !== identify && op !== resume) return;
    this.#socket = socket;
    const session = { session_id: "session", resume_gateway_url: this.url.replace("http", "ws") };
    const d = { ...session, user: { id: BOT, username: "golem", bot: true }, guilds: [], application: { id: BOT } };
    if (op === identify) this.sessions++;
    this.#dispatch(op === identify ? { t: "READY", d } : { t: "RESUMED", d: {} });
    for (const event of this.#waiting.splice(0)) this.#dispatch(event);
  }

  #dispatch(event: object): void {
    const socket = this.#socket;
    if (socket && socket.readyState === socket.OPEN) socket.send(JSON.stringify({ op: 0, s: ++this.#count, ...event }));
    else this.#waiting.push(event);
  }

  #perform(route: string, channel: string, body: Body): Answer {
    switch (route) {
      case "GET gateway/bot": {
        const session_start_limit = { total: 1000, remaining: 999, reset_after: 60_000, max_concurrency: 1 };
        return [200, { url: this.url.replace("http", "ws"), shards: 1, session_start_limit }];
      }
      case "POST users/@me/channels":
        return [200, { id: chatWith(body.recipient_id ?? ""), type: 1 }];
      case "GET channels/messages":
        return [200, this.#history.filter(({ channel_id }) => channel_id === channel).reverse()];
      case "GET guilds/roles":
        return [200, [{ id: "44" }, { id: BOT_ROLE, tags: { bot_id: BOT } }]];
      case "POST applications/commands":
        this.commands.add(body.name);
        return [201, body];
      case "PATCH channels/messages":
        this.edits.push(body);
        return [200, body];
      case "POST channels/typing":
      case "POST interactions/press/callback":
        return [204];
      case "POST channels/messages": {
        if (!body.file && !isValid(body)) return refusal(400, "Invalid Form Body");
        (body.file ? this.uploads : this.sent).push({ channel, ...body });
        const message = this.store(body.content ?? "", BOT, { channel_id: channel });
        // The bot hears its own messages.
        this.#dispatch({ t: "MESSAGE_CREATE", d: message });
        return [200, message];
      }
      default:
        return refusal(404, "404: Not Found");
    }
  }
}

async function bodyOf(request: IncomingMessage): Promise<Body> {
  const [text, type = ""] = [await readText(request), request.headers["content-type"]];
  if (!type.startsWith("multipart/")) return JSON.parse(text || "{}");
  const file = (await new Response(text, { headers: { "content-type": type } }).formData()).get("files[0]") as File;
  return { file: { name: file.name, content: await file.text() } };
}

function isValid({ content = "", components = [] }: Body): boolean {
  const rows = components.map((row) => row.components);
  const rowsFit = rows.length <= 5 && rows.every((row) => row.length > 0 && row.length <= 5);
  const buttonsFit = rows.flat().every(({ label, custom_id }) => label.length <= 80 && custom_id.length <= 100);
  return content.trim() !== "" && content.length <= 2000 && rowsFit && buttonsFit;
}

export function refusal(status: number, message: string): Answer {
  return [status, { code: 0, message }];
}
