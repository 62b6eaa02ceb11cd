import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { inspector } from "../support/inspector.js";
import { API_KEY, largeApi } from "../support/inspector-samples.js";
import { listen } from "../support/mcp-imports.js";
import { extension, write } from "../support/project.js";
import { eventually } from "../support/running.js";

async function following(folder, args) {
  const running = await inspector(folder, args);
  const feed = await running.follow();
  const call = async (name, given = {}) =>
    (await running.post("calls", { name, args: typeof given === "string" ? given : JSON.stringify(given) })).id;
  const is = (fields) => eventually(() => expect(feed.session.extensions[0]).toMatchObject(fields));
  return { ...running, feed, call, is };
}

const STUBBORN = `import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type ToolContext, tool } from "golem-agent-sdk";
async function until(file: string) { while (!existsSync(file)) await sleep(10); if (file === "bad") throw new Error("too late"); return "wrote " + file; }
export const tools = {
  deaf: until,
  late: tool({ timeout: 50, run: (file: string) => until(file) }),
  task: tool({ background: true, run: (file: string) => until(file) }),
  blocks(file: string) { while (!existsSync(file)); return "blocked"; },
  obeys: ({ signal }: ToolContext) => sleep(60_000, "", { signal }),
  timer() { setTimeout(() => { throw new Error("from a timer"); }); },
};`;

test("a tool that goes on after its call says so, and how it ended, and a crash from a timer is a step", async () => {
  const folder = extension(STUBBORN);
  const { feed, call, post, get, is } = await following(folder);
  const cancel = async (call, id = call) => {
    await eventually(async () => expect((await get(`steps/${call}`)).permission).toBe("allowed"));
    await post(`steps/${id}/cancel`);
  };
  for (const [name, file, afterwards, text] of [
    ["deaf", "one", "returned", "wrote one"],
    ["deaf", "bad", "failed", "too late"],
    ["blocks", "two", "returned", "blocked"],
  ]) {
    const id = await call(name, { file });
    await cancel(id);
    await feed.step({ id, status: "cancelled", afterwards: "running" });
    write(folder, { [file]: "" });
    await feed.step({ id, status: "cancelled", afterwards });
    await eventually(async () => expect(JSON.stringify((await get(`steps/${id}`)).lateEnding)).toContain(text));
  }

  const late = await call("late", { file: "three" });
  await feed.step({ id: late, status: "failed", afterwards: "running" });
  const obeys = await call("obeys");
  await cancel(obeys);
  await feed.step({ id: obeys, status: "cancelled", afterwards: undefined });

  const [cancelled, left] = [await call("task", { file: "four" }), await call("task", { file: "never" })];
  const task = await feed.step({ kind: "task", parent: cancelled, status: "running" });
  await cancel(cancelled, task.id);
  await feed.step({ id: task.id, status: "cancelled" });
  await feed.step({ id: cancelled, afterwards: "running" });
  await feed.step({ kind: "task", parent: left, status: "running" });

  await call("timer");
  const crash = await feed.step({ kind: "crash", status: "crashed" });
  expect(crash.input).toContain("from a timer");
  expect((await get(`steps/${crash.id}`)).output).toMatch(/index\.ts:11/);
  await feed.step({ id: late, afterwards: "failed" });
  await feed.step({ kind: "task", parent: left, status: "interrupted" });
  await is({ state: "running", lastCrash: crash.id });
});

const THROWING = `import { Provider, remoteTool, ToolError, tool } from "golem-agent-sdk";
function deep(): never { throw new RangeError("deep"); } // cause
export const tools = {
  own() { throw new ToolError("no"); }, // own
  cause() { try { deep(); } catch (cause) { throw new ToolError("no", { cause }); } },
  streams: tool({ streams: { stdout: {} }, run() { throw new ToolError("no"); } }), // streams
  validate: tool({ run() {}, validate() { throw new Error("no"); } }), // validate
  permission: tool({ run() {}, permission() { throw new Error("no"); } }), // permission
  sends: (name: string) => remoteTool(name).call({ n: 1 }),
};
export class Broken extends Provider { chat(): never { throw new Error("no"); } } // provider`;

test("a failure names the author's line, and a call that is refused or goes outside is on the timeline", async () => {
  const golem = { provider: { id: "broken", entrypoint: "./index.ts:Broken" }, uses: ["outside"] };
  const { feed, call, post, get, url, printed } = await following(extension(THROWING, { golem }));
  const expectLine = (id, mark) => {
    const line = THROWING.split("\n").findIndex((text) => text.endsWith(`// ${mark}`)) + 1;
    return eventually(async () => expect((await get(`steps/${id}`)).stack, mark).toContain(`index.ts:${line}:`));
  };
  for (const name of ["own", "cause", "streams", "validate", "permission"]) await expectLine(await call(name), name);
  const turn = await post("turns", { conversation: "a", text: "hello", model: "broken:any" });
  await expectLine((await feed.step({ parent: turn.id, status: "failed" })).id, "provider");
  const mistaken = await feed.step({ id: await call("sends", {}), status: "failed" });
  await eventually(async () => expect((await get(`steps/${mistaken.id}`)).cause).toBe("invalid_input"));
  expect((await get(`steps/${mistaken.id}`)).stack).toBeUndefined();

  const refused = await feed.step({ parent: await call("sends", { name: "ungranted" }), status: "failed" });
  expect(refused).toMatchObject({ name: "ungranted", input: '{"n":1}', output: expect.stringContaining("no grant") });
  const address = await listen((request, response) =>
    response.writeHead(request.method === "POST" ? 200 : 404).end('{"result":"from outside"}'),
  );
  await fetch(`${url}/v1/extensions/register`, {
    method: "POST",
    headers: { authorization: `Bearer ${/GOLEM_TOKEN=(\S+)/.exec(printed())[1]}` },
    body: JSON.stringify({ name: "joined", callback_url: address, tools: [{ name: "outside", parameters: {} }] }),
  });
  const parent = await call("sends", { name: "outside" });
  await feed.step({ parent, name: "outside", source: "joined", output: "from outside" });
});

const SECRETIVE = `import { createHash } from "node:crypto";
import { tool } from "golem-agent-sdk";
const digest = tool({ run: (text: string, pin?: number) => createHash("sha1").update(JSON.stringify([text, pin])).digest("hex") });
const passes = (length: number) => digest.call({ text: process.env.API_KEY + "x".repeat(length), pin: Number(process.env.DOOR_PIN) });
export const tools = [digest, passes];`;

test("what was hidden or cut for the page is sent again as it really was, and never reaches the page", async () => {
  const files = { ".env": `API_KEY=${API_KEY}\nDOOR_PIN=73519024\n` };
  const { feed, call, post, get } = await following(extension(SECRETIVE, { files }));
  const outputOf = async (id) => (await feed.step({ id, status: "done" })).output;
  const outer = await call("passes", { length: 100_000 });
  const nested = await feed.step({ parent: outer, status: "done" });
  const expected = await outputOf(outer);
  expect(await outputOf((await post(`steps/${nested.id}/again`)).id)).toBe(expected);

  const { input } = await get(`steps/${nested.id}`);
  expect(JSON.parse(input)).toEqual({
    text: expect.stringMatching(/^\[secret \w+\]x{100000}$/),
    pin: expect.stringMatching(/^\[secret/),
  });
  expect(await outputOf(await call("digest", JSON.stringify(JSON.parse(input), null, 2)))).toBe(expected);
  expect(await post("calls", { name: "digest", args: '{"text":"[secret 00000000]"}' })).toMatchObject({
    status: 400,
    error: expect.stringContaining("Type the value in its place"),
  });

  const first = await post("turns", { conversation: `hook:${API_KEY}`, text: `digest ${API_KEY}` });
  const { name: conversation, output } = await feed.step({ id: first.id, status: "done" });
  const second = await post("turns", { conversation, text: (await get(`steps/${first.id}`)).input });
  await feed.step({ id: second.id, name: conversation, output });
  expect(JSON.parse((await get(`steps/${feed.under(second)[0].id}`)).input).messages).toHaveLength(6);

  const huge = await feed.step({ parent: await call("passes", { length: 2_000_000 }), status: "done" });
  expect(await post(`steps/${huge.id}/again`)).toMatchObject({ status: 413 });
  const details = await Promise.all([...feed.steps.keys()].map((id) => get(`steps/${id}`)));
  expect(JSON.stringify(details) + feed.text).not.toMatch(new RegExp(`${API_KEY}|73519024`));
});

test("a tool behind a search is listed and runs by its own name, and an API that is too large says so", async () => {
  const { folder, api } = await largeApi();
  const { feed, call, get, is } = await following(folder);
  const { tools } = await get("tools");
  const tool = tools.find(({ id }) => id === "issues/create");
  expect([tools.length, tool.search]).toEqual([403, "forge"]);
  expect(await get(`tools/${tool.name}`)).toMatchObject({
    tokens: expect.any(Number),
    parameters: { required: ["title"] },
  });
  const id = await call(tool.name, { title: "Hello" });
  await feed.step({ id, name: tool.name, input: '{"title":"Hello"}', status: "done" });
  await feed.step({
    id: await call(tool.name, '{},"name":"other"'),
    output: "error: the arguments are not valid JSON",
  });
  expect(api.requests.map(({ url, body }) => [url, body])).toEqual([["/issues", '{"title":"Hello"}']]);
  expect(await get(`steps/${id}`)).toMatchObject({ via: "forge_call", isOffered: true });

  const manifest = readFileSync(join(folder, "package.json"), "utf8");
  write(folder, { "package.json": manifest.replace(/"search": ?true/, '"search":false') });
  await is({ toolCount: 0, sourceProblems: [expect.stringMatching(/is left out: its 401 tools take/)] });
  const obstacles = async () => new Set((await get("tools")).tools.map(({ obstacle }) => obstacle));
  await eventually(async () => expect(await obstacles()).toEqual(new Set(["size"])));
});

test("settings are those that serve, a renamed package reloads, and a channel's console.log is output", async () => {
  const source = `import { Channel } from "golem-agent-sdk";
    export const tools = { place: () => process.env.PLACE };
    export class Loud extends Channel { async run() { console.log("\\u001b[32mlistening\\u001b[0m"); await new Promise(() => {}); } }`;
  const golem = { env: { PLACE: {} }, channel: { id: "loud", entrypoint: "./index.ts:Loud" } };
  const folder = extension(source, { golem, files: { ".env": "PLACE=Lisbon" } });
  const { feed, call, get, is, printed, shows } = await following(folder);
  await eventually(async () => expect(await get("output/sample/0")).toEqual({ lines: ["listening"], end: 1 }));
  expect(await get("output/sample/1")).toEqual({ lines: [], end: 1 });

  write(folder, { "index.ts": `${source}\nconst = 1;` });
  await is({ state: "broken" });
  write(folder, { ".env": "PLACE=Porto" });
  await shows(/failed to start[^$]*failed to start/);
  await is({ state: "broken", settings: [{ value: "Lisbon" }] });
  write(folder, { "index.ts": source });
  await is({ state: "running", settings: [{ value: "Porto" }] });

  const manifest = readFileSync(join(folder, "package.json"), "utf8");
  write(folder, { "package.json": manifest.replace("sample", "renamed") });
  await is({ name: "renamed", state: "running", toolCount: 1 });
  await feed.step({ id: await call("place"), source: "renamed", output: "Porto" });
  expect(feed.session.extensions).toHaveLength(1);
  await shows("[renamed] reloaded");
  expect(printed()).not.toContain("already registered");
});

test("a call after a stop never began, and an event goes to the model that was last written to", async () => {
  const source = `import { agent, Provider } from "golem-agent-sdk";
    export const tools = { wait: () => new Promise(() => {}), ring: () => agent.wake("Ring.") };
    const call = (name: string) => ({ id: name, type: "function" as const, function: { name, arguments: "{}" } });
    export class Two extends Provider {
      chat(_model, messages) { return messages.at(-1).content === "go" ? { tool_calls: [call("wait"), call("ring")] } : { content: "Heard." }; }
    }`;
  const { feed, post, call } = await following(
    extension(source, { golem: { provider: { id: "two", entrypoint: "./index.ts:Two" } } }),
  );
  const { id } = await post("turns", { conversation: "a", text: "go", model: "two:any" });
  await feed.step({ name: "wait", status: "running" });
  await post(`steps/${id}/cancel`);
  await feed.step({ name: "ring", status: "never began", afterwards: undefined });
  await call("ring");
  await feed.step({ kind: "turn", wokenBy: "sample", output: "Heard." });
});

test("a call that logs too many lines says how many are shown", async () => {
  const source = `export const tools = { chatter() { for (let line = 0; line < 201; line++) console.log(line); } };`;
  const { feed, call, get } = await following(extension(source));
  const id = await call("chatter", {});
  await feed.step({ id, status: "done" });
  await eventually(async () => expect(JSON.stringify(await get(`steps/${id}`))).toContain("after the first 200"));
});
