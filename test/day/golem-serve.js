import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { parse } from "smol-toml";

// `golem serve`, as a process that can be killed. It follows Golem's protocol with its real time limits, and shares no
// code with this package, so that the two cannot share a mistake by import. It has none of Golem's own four tools.

const MIB = 1024 * 1024;
const { GOLEM_URL, GOLEM_TOKEN } = process.env;
const inHome = (...parts) => join(homedir(), ".golem", ...parts);
const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));
const conf = readJson(inHome("conf.json"));
const STORE = inHome("conversations.json");
const conversations = new Map(existsSync(STORE) ? readJson(STORE) : []);
const [registrations, turns, queues] = [new Map(), new Map(), new Map()];

function launch(name, pause = 1000) {
  const cwd = inHome("extensions", name);
  const { tools, provider, channel } = parse(readFileSync(join(cwd, "pyproject.toml"), "utf8")).tool.golem;
  const args = [
    ...(provider ? ["--provider", `${provider.id}=${provider.entrypoint}`] : []),
    ...(channel ? ["--channel", `${channel.id}=${channel.entrypoint}`] : []),
    ...(tools ? ["--tools", tools] : []),
  ];
  const bin = join(cwd, ".venv", "bin");
  const env = { ...process.env, ...conf.extensions?.[name]?.env, PATH: `${bin}:${process.env.PATH}` };
  const began = Date.now();
  const child = spawn(join(bin, "python"), ["-m", "golem", "--name", name, ...args], {
    cwd,
    env,
    stdio: ["ignore", 2, 2],
  });
  child.on("exit", () => {
    registrations.delete(name);
    const wait = Date.now() - began > 60_000 ? 1000 : pause;
    setTimeout(() => launch(name, Math.min(wait * 2, 30_000)), wait);
  });
}

const live = () => [...registrations.values()].filter(({ at }) => Date.now() - at < 30_000).map(({ body }) => body);

async function callBack({ callback_url }, path, body, limit) {
  const headers = { authorization: `Bearer ${GOLEM_TOKEN}`, "content-type": "application/json" };
  const signal = AbortSignal.timeout(120_000);
  const response = await fetch(callback_url.replace(/\/$/, "") + path, { method: "POST", headers, body, signal });
  const answer = JSON.parse(Buffer.from(await response.arrayBuffer()).subarray(0, limit));
  if (answer.error) throw new Error(answer.error.message);
  return answer;
}

async function askModel({ provider, model }, path, request) {
  const owner = live().find(({ providers = [] }) => providers.some(({ id }) => id === provider));
  if (!owner) throw new Error(`provider ${provider} is not registered`);
  return callBack(owner, path, JSON.stringify({ model, ...request }));
}

function runTool({ name, arguments: args }) {
  const owner = live().find(({ tools = [] }) => tools.some((tool) => tool.name === name));
  if (!owner) return `unknown tool: ${name}`;
  return callBack(owner, `/v1/tools/${name}`, args, MIB).then(
    ({ result }) => result,
    (error) => `error: ${error.message}`,
  );
}

function save(conversation, ...messages) {
  conversation.messages.push(...messages.map((message) => ({ ...message, content: message.content || undefined })));
  conversation.updated_at = new Date().toISOString();
  conversations.set(conversation.id, conversation);
  writeFileSync(`${STORE}.new`, JSON.stringify([...conversations]));
  renameSync(`${STORE}.new`, STORE);
}

const system = (content) => ({ role: "system", content });

async function answer(conversation, user, emit) {
  if (!conversation.title) {
    const titled = askModel(conf.fast_model, "/v1/chat", { messages: [system("Write a title."), user] });
    conversation.title = (await titled.catch(console.error))?.content;
  }
  for (;;) {
    const tools = live().flatMap((registration) => registration.tools ?? []);
    const { content, tool_calls } = await askModel(conf.default_model, "/v1/chat", {
      messages: [system("You are Golem."), ...conversation.messages],
      tools: tools.sort((a, b) => (a.name < b.name ? -1 : 1)),
    });
    if (!tool_calls?.length) return content;
    const round = [{ role: "assistant", content, tool_calls }];
    for (const { id, function: call } of tool_calls) {
      const result = await runTool(call);
      round.push({ role: "tool", content: result, tool_call_id: id });
      emit("log", { line: `[${call.name}] ${call.arguments}`, name: call.name, args: call.arguments, result });
    }
    save(conversation, ...round);
  }
}

const MEMORIES = {
  type: "object",
  properties: { memories: { type: "array", items: { type: "string" } } },
  required: ["memories"],
  additionalProperties: false,
};

async function runTurn(id, { channel, text }, emit) {
  const conversation = conversations.get(id) ?? { id, channel, title: "", messages: [] };
  const user = { role: "user", content: text };
  save(conversation, user);
  try {
    const reply = { role: "assistant", content: await answer(conversation, user, emit) };
    save(conversation, reply);
    emit("done", { text: reply.content });
    askModel(conf.fast_model, "/v1/chat/structured", {
      messages: [system("Extract memories."), user, reply],
      schema: { name: "memories", strict: true, schema: MEMORIES },
    }).catch(console.error);
  } catch ({ message }) {
    save(conversation, { role: "assistant", content: message });
    emit("error", { error: message });
  }
}

function postTurn(conversation, body) {
  if (!body.channel || !body.text) return [400, { error: "channel and text are required" }];
  if ((conversations.get(conversation) ?? body).channel !== body.channel) return [409, { error: "another channel's" }];
  const [id, turn] = [randomUUID(), Object.assign(new EventEmitter(), { events: [] })];
  turns.set(id, turn);
  function emit(name, data) {
    turn.events.push([name, data]);
    turn.emit("event", name, data);
  }
  const earlier = queues.get(conversation) ?? Promise.resolve();
  queues.set(
    conversation,
    earlier.then(() => runTurn(conversation, body, emit)),
  );
  return [202, { id }];
}

/** Node sends the headers with the first write, as Golem does. */
function streamTurn(turn, response) {
  response.setHeader("content-type", "text/event-stream");
  const send = (name, data) =>
    response[name === "log" ? "write" : "end"](`event: ${name}\ndata: ${JSON.stringify(data)}\n\n`);
  for (const event of turn.events) send(...event);
  turn.on("event", send);
}

function register(body) {
  const namesOf = ({ tools = [], providers = [] }) => [
    ...tools.map(({ name }) => name),
    ...providers.map(({ id }) => id),
  ];
  const taken = live().flatMap((other) => (other.name === body.name ? [] : namesOf(other)));
  if (namesOf(body).some((name) => taken.includes(name))) return [409, { error: "conflict" }];
  registrations.set(body.name, { body, at: Date.now() });
  return [200, { ok: true }];
}

function heartbeat({ name }) {
  const body = live().find((registration) => registration.name === name);
  return body ? register(body) : [404, { error: "unknown extension" }];
}

function listConversations(channel) {
  const listed = [...conversations.values()].filter((one) => !channel || one.channel === channel);
  listed.sort((a, b) => b.updated_at.localeCompare(a.updated_at));
  return [200, { conversations: listed.map((one) => ({ ...one, messages: undefined })) }];
}

const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  const reply = ([status, body]) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  if (request.headers.authorization !== `Bearer ${GOLEM_TOKEN}`) return reply([401, { error: "unauthorized" }]);
  const { pathname, searchParams } = new URL(request.url, GOLEM_URL);
  const [, , kind, id, more] = pathname.split("/").map(decodeURIComponent);
  if (request.method === "POST") {
    const body = await buffer(request)
      .then((bytes) => JSON.parse(bytes.subarray(0, MIB)))
      .catch(() => {});
    if (!body) return reply([400, { error: "invalid json" }]);
    if (pathname === "/v1/extensions/register") return reply(register(body));
    if (pathname === "/v1/extensions/heartbeat") return reply(heartbeat(body));
    if (kind === "conversations" && more === "turns") return reply(postTurn(id, body));
  }
  if (pathname === "/v1/health") return reply([200, { ok: true }]);
  if (pathname === "/v1/extensions") return reply([200, { extensions: live() }]);
  if (pathname === "/v1/conversations") return reply(listConversations(searchParams.get("channel")));
  if (kind === "conversations" && conversations.has(id)) return reply([200, conversations.get(id)]);
  if (kind === "turns" && turns.has(id)) return streamTurn(turns.get(id), response);
  return reply([404, { error: "not found" }]);
});

server.listen(new URL(GOLEM_URL).port, "127.0.0.1", () => {
  for (const name of readdirSync(inHome("extensions"))) if (!name.startsWith(".")) launch(name);
});
