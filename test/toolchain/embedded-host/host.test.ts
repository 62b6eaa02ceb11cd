import { Client, GolemError, tool } from "golem-agent-sdk";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { serve } from "../../support/fake-host.js";
import { eventually, hostFor } from "../../support/running.js";

const callback_url = "http://127.0.0.1:9";
const named = (name) => ({ name, parameters: { type: "object" } });
const made = (name, run = () => name) => tool({ name, input: { type: "object" }, run });

async function ask(host, path, body, token = host.token) {
  const request = { method: body ? "POST" : "GET", headers: { authorization: `Bearer ${token}` } };
  const response = await fetch(host.url + path, { ...request, body: body && JSON.stringify(body) });
  return { status: response.status, ...(await response.json()) };
}

describe("the registry", () => {
  test.each([
    [400, { name: "" }],
    [400, { callback_url: "https://127.0.0.1:9" }],
    [400, { callback_url: "http://elsewhere.test" }],
    [400, { callback_url: "http://user@127.0.0.1:9" }],
    [400, { providers: [{ id: "flagless" }] }],
    [400, { tools: [{ name: "bare" }] }],
    [400, { tools: [{ ...named("big"), description: "x".repeat(2 ** 20) }] }],
    [409, { tools: [named("shell")] }],
    [409, { tools: [named("twice"), named("twice")] }],
    [409, { tools: [named("theirs")] }],
    [409, { providers: [{ id: "model", embed: true }] }],
  ])("case %#: %i, and the earlier registration stands", async (status, change) => {
    const host = await hostFor();
    const other = { name: "other", callback_url, tools: [named("theirs")], providers: [{ id: "model", chat: true }] };
    const mine = { name: "mine", callback_url, tools: [named("mine")] };
    for (const registration of [other, mine]) await host.client.register(registration);
    const error = expect.any(String);
    expect(await ask(host, "/v1/extensions/register", { ...mine, ...change })).toEqual({ status, error });
    expect(await host.client.extensions()).toEqual([other, mine]);
  });

  test("a name is replaced, other keys are dropped, and it expires 30 s after the last beat", async () => {
    const host = await hostFor();
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
    await host.client.register({ name: "a", callback_url, tools: [named("old")] });
    await host.client.register({ name: "a", callback_url, tools: [{ ...named("new"), secret: 1 }] });
    vi.advanceTimersByTime(29_000);
    await host.client.heartbeat("a");
    vi.advanceTimersByTime(29_000);
    expect(await host.client.extensions()).toEqual([{ name: "a", callback_url, tools: [named("new")] }]);
    vi.advanceTimersByTime(2000);
    await expect(host.client.heartbeat("a")).rejects.toMatchObject({ status: 404 });
    expect(await host.client.extensions()).toEqual([]);
  });
});

describe("turns", () => {
  test("bad requests get the host's statuses", async () => {
    const host = await hostFor();
    const turn = (body) => ask(host, "/v1/conversations/c/turns", body);
    expect(await ask(host, "/v1/health", undefined, "wrong")).toMatchObject({ status: 401 });
    expect(await turn({ channel: "a", text: "" })).toMatchObject({ status: 400 });
    expect(await turn({ text: "hi" })).toMatchObject({ status: 400 });
    expect(await turn({ channel: "a", text: "hi" })).toEqual({ status: 202, id: expect.any(String) });
    expect(await turn({ channel: "b", text: "hi" })).toMatchObject({ status: 409 });
    expect(await ask(host, "/v1/turns/unknown")).toMatchObject({ status: 404 });
    expect(await ask(host, "/v1/conversations/unknown")).toMatchObject({ status: 404 });
  });

  test("the loop runs calls in order, with tools sorted, until the model makes none", async () => {
    const host = await hostFor({ tools: [made("b"), made("a")] });
    host.script([{ call: "b" }, { call: "nope" }], { call: "a", args: { n: 1 } }, "done");
    const { reply, calls } = await host.send("go");
    expect([reply, calls.map(({ result }) => result)]).toEqual(["done", ["b", "unknown tool: nope", "a"]]);
    const { messages, tools } = host.modelRequests.at(-1);
    expect(messages.map(({ role }) => role).join()).toBe("system,user,assistant,tool,tool,assistant,tool");
    expect(tools.map(({ name }) => name)).toEqual(["a", "b"]);
    await expect(host.send("more")).rejects.toThrow("no reply left");
  });

  test("one conversation's turns run one at a time, and different ones side by side", async () => {
    const gates = [];
    const host = await hostFor({ tools: made("gate", () => new Promise((open) => gates.push(open))) });
    const turns = ["a", "a", "b"].map((conversation) => host.send("gate", { conversation }));
    await eventually(() => expect(gates).toHaveLength(2));
    gates[1]("b first");
    expect((await turns[2]).reply).toBe("b first");
    expect(gates).toHaveLength(2);
    gates[0]("one");
    await eventually(() => gates[2]("two"));
    expect((await turns[1]).reply).toBe("two");
  });

  test("only the first 1 MiB of a tool's answer is read", async () => {
    const host = await hostFor();
    const url = await serve((_, response) => response.end(JSON.stringify({ result: "x".repeat(2 ** 20) })));
    await host.client.register({ name: "big", callback_url: url, tools: [named("big")] });
    expect(await host.callAsModel("big")).toBe("error: status 200");
  });
});

test("the kit's extra tools are for all conversations, for one, or for one turn", async () => {
  const host = await hostFor({ tools: made("everywhere") });
  const remove = host.addTools(made("private"), { conversation: "a" });
  const seen = async (options) => {
    await host.send("hello", options);
    return host.modelRequests.at(-1).tools.map(({ name }) => name);
  };
  expect(await seen({ conversation: "a", tools: made("once") })).toEqual(["everywhere", "once", "private"]);
  expect(await seen({ conversation: "a" })).toEqual(["everywhere", "private"]);
  expect(await seen({ conversation: "b" })).toEqual(["everywhere"]);
  remove();
  expect(await seen({ conversation: "a" })).toEqual(["everywhere"]);
});

describe("Client", () => {
  test("a turn's events are typed, can be read again, and an error event throws", async () => {
    const host = await hostFor({ tools: made("ping") });
    const id = await host.client.postTurn("c", "chat", "ping");
    for (const _reading of ["live", "replayed"]) {
      const events = [];
      for await (const event of host.client.streamTurn(id)) events.push(event);
      expect(events).toEqual([
        { type: "log", line: "[ping] {}", name: "ping", args: "{}", result: "ping" },
        { type: "done", text: "ping" },
      ]);
    }
    host.script(new Error("the model is down"));
    await expect(host.client.send("c", "chat", "hi")).rejects.toEqual(new GolemError("the model is down"));
  });

  test.each(["a/b?c#d e", "100%", "%2F", "чат 🙂", "../x", "a\nb"])("the id %j arrives intact", async (id) => {
    const { client } = await hostFor();
    await client.send(id, "a & b", "hi");
    expect(await client.conversations("a & b")).toMatchObject([{ id, title: "hi" }]);
    expect(await client.conversations("other")).toEqual([]);
    expect((await client.conversation(id)).messages).toMatchObject([{ content: "hi" }, { role: "assistant" }]);
  });

  test("what cannot arrive is refused before sending", async () => {
    const host = await hostFor();
    for (const id of ["", ".", "..", "\ud800"]) await expect(host.client.send(id, "a", "hi")).rejects.toThrow("URL");
    await expect(host.client.send("c", "a", "é".repeat(2 ** 19))).rejects.toThrow("the host reads only 1 MiB");
    expect(host.turns).toEqual([]);
  });

  test("waitReady waits for the host, but not with a wrong token", async () => {
    let failures = 2;
    const url = await serve((_, response) => response.writeHead(failures-- > 0 ? 503 : 200).end("{}"));
    await new Client(url).waitReady();
    expect(failures).toBe(-1);
    await expect(new Client((await hostFor()).url, "wrong").waitReady()).rejects.toMatchObject({ status: 401 });
    await expect(new Client(await serve(() => {})).waitReady({ timeout: 50 })).rejects.toThrow("not ready");
  });

  test("an aborted wait rejects with the signal's reason", async () => {
    const stop = new AbortController();
    const host = await hostFor({ tools: made("hang", () => new Promise(() => stop.abort(new Error("enough")))) });
    await expect(host.client.send("c", "a", "hang", { signal: stop.signal })).rejects.toThrow("enough");
  });
});
