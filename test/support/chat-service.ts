import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { extension, withPackages } from "./project.js";
import { eventually } from "./running.js";

export const [OWNER, FRIEND, STRANGER] = ["1001", "1002", "2002"];

/** A chat service on loopback. It offers each message until the channel acknowledges it. */
export async function chatService() {
  const arrivals = new EventEmitter();
  let lastId = 0;
  const service = {
    unacknowledged: [],
    sent: [],
    uploads: [],
    edits: [],
    typing: [],
    downloads: [],
    files: new Map(),
    /** May give `{ status, retryAfter }` to refuse a message. */
    refuse: (_message) => undefined,
    write(text, { sender = OWNER, chat = `dm-${sender}`, ...more } = {}) {
      return service.offer({ id: String(++lastId), chat, sender, text, ...more });
    },
    offer(message) {
      service.last = message;
      service.unacknowledged.push(message);
      arrivals.emit("message");
      return message;
    },
    attach(text, ...files) {
      const listed = files.map(({ content, ...file }) => {
        if (content !== undefined) service.files.set(`/file/${service.files.size}`, content);
        return { ...file, url: `${service.url}/file/${content === undefined ? "gone" : service.files.size - 1}` };
      });
      return service.write(text, { files: listed });
    },
    press: ({ chat, buttons }, index, more) => service.write("", { chat, button: buttons[index], ...more }),
    texts: () => service.sent.map(({ text }) => text),
    /** The nth message that matches, once it has been sent. */
    shows: (pattern, nth = 0) =>
      eventually(() => {
        const found = service.sent.filter(({ text }) => text.match(pattern))[nth];
        expect(found, `${pattern} in ${JSON.stringify(service.texts())}`).toBeDefined();
        return found;
      }),
  };
  const server = createServer(async (request, response) => {
    if (request.url.startsWith("/file/")) {
      service.downloads.push(request.url);
      return response.writeHead(service.files.has(request.url) ? 200 : 404).end(await service.files.get(request.url));
    }
    const body = await json(request).catch(() => undefined);
    if (!body) return undefined;
    if (request.url === "/next" && service.unacknowledged.length === 0) await once(arrivals, "message");
    if (request.url === "/ack" && service.unacknowledged[0]?.id === body.id) service.unacknowledged.shift();
    if (request.url === "/typing") service.typing.push(body.chat);
    const list = { "/send": service.sent, "/upload": service.uploads, "/edit": service.edits }[request.url];
    const refusal = list && service.refuse(body);
    if (list && !refusal) return response.end(JSON.stringify({ id: list.push(body) }));
    return response.writeHead(refusal?.status ?? 200).end(JSON.stringify(refusal ?? service.unacknowledged[0] ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  service.url = `http://127.0.0.1:${server.address().port}`;
  return service;
}

/** An extension with a channel to that service. `members` go into its class, `more` into its module, and `address` is code. */
export function chatExtension(
  service,
  { id = "chat", members = "", more = "", golem = {}, address = JSON.stringify(service.url) } = {},
) {
  const source = `import { ChatChannel, type Incoming, SendError, type SendOptions } from "golem-agent-sdk";

const address = ${address};

async function post(path: string, body: object, signal?: AbortSignal) {
  const response = await fetch(address + path, { method: "POST", body: JSON.stringify(body), signal });
  const answer = await response.json();
  if (response.status >= 500) throw new Error("the service is down");
  if (!response.ok) throw new SendError("the service refused it", answer);
  return answer;
}

class Base extends ChatChannel {
  users = (process.env.CHAT_USERS ?? "${OWNER},${FRIEND}").split(",");
  async listen(receive: (message: Incoming) => Promise<void>, stop: AbortSignal) {
    for (;;) {
      const { files = [], ...message } = await post("/next", {}, stop);
      await receive({ ...message, files: files.map((file: { url: string }) => ({ ...file, download: (signal: AbortSignal) => fetch(file.url, { signal }) })) });
      await post("/ack", { id: message.id });
    }
  }
  async send(chat: string, text: string, { choices, buttonId, thread, isQuiet, signal }: SendOptions) {
    if (text.length > this.maxLength) throw new SendError("too long");
    const buttons = choices?.map((_, index) => buttonId(index));
    return (await post("/send", { chat, text, choices, buttons, thread, isQuiet }, signal)).id;
  }
  async sendFile(chat: string, file: File, { thread }: { thread?: string }) {
    await post("/upload", { chat, thread, text: "", name: file.name, type: file.type, content: await file.text() });
  }
  async edit(chat: string, id: string, text: string) {
    await post("/edit", { chat, id, text });
  }
  async typing(chat: string) {
    await post("/typing", { chat });
  }
  privateChat(user: string) {
    return "dm-" + user;
  }
}
export class Chat extends Base { ${members} }
${more}`;
  const manifest = { tools: undefined, channel: { id, entrypoint: "./index.ts:Chat" }, ...golem };
  return withPackages(extension(source, { name: `${id}-bridge`, golem: manifest }), ["golem-agent-sdk"]);
}

/** Tools that talk to the person, and one that needs approval. */
export const PERSONAL_TOOLS = `
import { type ToolContext, tool, toolset, user } from "golem-agent-sdk";

interface Options { conversation?: string; timeout?: number }
const paid: unknown[] = [];
export const tools = toolset({
  tell: async (text: string, options: Options = {}) => { await user.tell(text, options); return "told"; },
  ask: async (text: string, choices?: string[], options: Options = {}) => (await user.ask(text, { choices, ...options })) ?? "(none)",
  confirm: (text: string, options: Options = {}) => user.confirm(text, options),
  send: async (text: string, files: (string | { name: string; content: string; type?: string })[]) => {
    await user.tell(text, { files: files.map((file) => (typeof file === "string" ? file : new File([file.content], file.name, file))) });
    return "sent";
  },
  chart: (content: string) => new File([content], "chart.png", { type: "image/png" }),
  askNumber: async () => (await user.ask("How many?", { accept: async (text) => { if (text === "boom") throw new Error("accept broke"); return /^[0-9]+$/.test(text); } })) ?? "(none)",
  canReach: (conversation?: string) => user.canReach(conversation),
  where: async (context: ToolContext) => (await context.conversation()) ?? "unknown",
  pay: tool({ permission: "ask", run: (to: string) => { paid.push(to); return "paid " + to; } }),
  paid: () => paid,
}, { approveTimeout: Number(process.env.APPROVE_MS ?? 30_000) });`;

/** A step of a script that links to the last saved or received file. */
export const linkToFile = (messages) =>
  `Here: ![the chart](${[...JSON.stringify(messages).matchAll(/(?:saved as|Attached file:) ([^\]]+)/g)].at(-1)[1]})`;

/** A step of a script that waits for `release`. */
export function held() {
  let release = (_reply) => {};
  const reply = new Promise((resolve) => {
    release = resolve;
  });
  return { step: () => reply, release };
}

export const STATE = "chat-bridge/data/chat/state.json";
export const stateOf = (folder) => JSON.parse(readFileSync(join(folder, STATE), "utf8"));

export const echo = (messages) => `re: ${messages.at(-1).content}`;
