import { UnsupportedFormat } from "golem-agent-sdk";
import { afterEach, expect, test } from "vitest";
import { freePort } from "../support/free-port.js";
import { inspector } from "../support/inspector.js";
import { extension } from "../support/project.js";
import { eventually, hostFor } from "../support/running.js";
import { MODEL, startTwin, stopAll, TOOLS } from "./twins.js";

afterEach(stopAll);

async function joinPython(host, flags, env) {
  const known = host.registrations().map(({ callback_url }) => callback_url);
  const running = startTwin("python", host, flags, env);
  await eventually(() => {
    const added = host.registrations().filter(({ callback_url }) => !known.includes(callback_url));
    expect(added, running.printed()).toHaveLength(1);
  });
  return running;
}

const CALLER = `
import { discoverTools, remoteTool } from "golem-agent-sdk";

export const tools = {
  relay: (name: string) => remoteTool<{ name: string }, string>("greet").call({ name }),
  async explore() {
    const found = await discoverTools();
    const order = found.find(({ name }) => name === "order")!;
    return {
      found: found.map(({ name, extension, description, output }) => ({ name, extension, description, output })),
      ordered: await order.call({ dish: "soup", count: "2", price: 1.5, hot: true }),
      refused: await order.call({ dish: "soup" }).catch((error) => error.kind),
    };
  },
};`;

test("a Python tool answers a turn, and its failure reaches the model", async () => {
  const host = await hostFor();
  await joinPython(host, TOOLS);
  expect((await host.send("greet name=Zoë")).reply).toBe("Hello, Zoë!");
  expect((await host.send("repeat text=ab times=3")).reply).toBe("ababab");
  expect((await host.send('fail message="no ink"')).reply).toBe("error: no ink");
  expect(await host.callAsModel("repeat", { text: "a", times: 2 ** 21 })).toBe("error: status 200");
});

test("a Python provider serves chat, structured output and embeddings", async () => {
  const host = await hostFor();
  await joinPython(host, MODEL);
  const provider = host.provider("model");
  const messages = [{ role: "user", content: "hi" }];
  const schema = { name: "city", strict: true, schema: { type: "object" } };
  expect(await provider.chat("m", messages)).toEqual({ role: "assistant", content: "user:hi" });
  expect(await provider.chatStructured("m", messages, schema)).toEqual({ ...schema, asked: "hi" });
  expect(await provider.embed("m", ["abc"])).toEqual([[3, 0.5]]);
  await expect(provider.chatStructured("plain", messages, schema)).rejects.toBeInstanceOf(UnsupportedFormat);
  await expect(provider.chat("broken", messages)).rejects.toMatchObject({ message: "out of credit", status: 500 });
});

test("a Python channel, provider and tool carry a whole turn", async () => {
  const host = await hostFor({ model: "model:m" });
  const conversation = "chat/7 ?#ü%2F";
  const flags = [...TOOLS, ...MODEL, "--channel", "once=twin:Once"];
  const { printed } = await joinPython(host, flags, { CONVERSATION: conversation, TEXT: "Zoë" });
  const reply = "assistant:|tool:Hello, Zoë!";
  expect(await host.nextTurn()).toMatchObject({ conversation, channel: "once", reply, calls: [{ name: "greet" }] });
  await eventually(() => expect(printed()).toContain(`reply: ${reply}`));
});

test("a Python channel reads the events of a turn that calls a TypeScript tool and then fails", async () => {
  const host = await hostFor(extension("export const tools = { double: (n: number) => 2 * n };"));
  host.script({ call: "double", args: { n: 4 } }, new Error("no model"));
  const { printed } = await joinPython(host, ["--channel", "events=twin:Events"], { TEXT: "go" });
  await eventually(() => expect(printed()).toContain("event: log double\nevent: error -\nfinished"));
  expect(host.turns).toMatchObject([{ calls: [{ result: "8" }], error: "no model" }]);
});

test("a Python extension is told why the host refuses it", async () => {
  const host = await hostFor(extension("export const tools = { ping: () => 1 };"));
  const { printed } = startTwin("python", host, TOOLS);
  await eventually(() => expect(printed()).toMatch(/status 409.*ping/));
});

test("a Python extension's beat brings it back to a restarted host", async () => {
  const port = await freePort();
  const first = await hostFor({ port });
  await joinPython(first, TOOLS);
  await first.close();
  const second = await hostFor({ port, token: first.token });
  await eventually(async () => expect(await second.callAsModel("ping")).toBe("pong"));
});

test("the typed client gets a Python tool's text, and its failures with a kind", async () => {
  const host = await hostFor();
  await joinPython(host, TOOLS);
  expect(await host.call("parse", { text: "[1,2]" })).toBe("[1, 2]");
  await expect(host.call("fail", { message: "no ink" })).rejects.toMatchObject({ kind: "failed", message: "no ink" });
  await expect(host.tool("ping").call({}, { stdin: "x" })).rejects.toMatchObject({ kind: "invalid_input" });
});

test("an extension discovers and calls Python tools, and follows them through a restart", async () => {
  const host = await hostFor(extension(CALLER, { golem: { uses: ["greet", "order"] } }));
  const { child } = await joinPython(host, TOOLS);
  expect(await host.call("relay", { name: "Ada" })).toBe("Hello, Ada!");
  expect(await host.call("explore")).toEqual({
    found: [
      { name: "greet", extension: "twin", description: "Greet somebody.", output: { type: "string" } },
      { name: "order", extension: "twin", description: "Take an order.", output: { type: "string" } },
    ],
    ordered: '{"dish": "soup", "count": 2, "price": 1.5, "hot": true}',
    refused: "invalid_input",
  });

  child.kill("SIGKILL");
  await child;
  await joinPython(host, TOOLS);
  expect(await host.call("relay", { name: "Bo" })).toBe("Hello, Bo!");
});

test("the inspector shows a Python extension, and its calls, with what the host can see", async () => {
  const { url, printed, follow, post, get } = await inspector(extension(CALLER, { golem: { uses: ["greet"] } }));
  startTwin("python", { url, token: /GOLEM_TOKEN=(\S+)/.exec(printed())[1] }, [...TOOLS, ...MODEL]);
  const feed = await follow();
  await eventually(() =>
    expect(feed.session.extensions[1]).toMatchObject({ name: "twin", state: "joined", providers: [{ id: "model" }] }),
  );
  expect((await get("tools")).tools).toContainEqual(expect.objectContaining({ name: "greet", extension: "twin" }));
  const { id } = await post("calls", { name: "greet", args: '{"name":"Golem"}' });
  await feed.step({ id, source: "twin", status: "done", output: "Hello, Golem!" });
});
