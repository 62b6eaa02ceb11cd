import { readFileSync } from "node:fs";
import { join } from "node:path";
import { model } from "golem-agent-sdk";
import { scriptModel } from "golem-agent-sdk/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { asker, parrot } from "../../support/asker.js";
import { backgroundHere, hostHere, startHostHere } from "../../support/in-process.js";
import { ROOT, temporaryFolder, write } from "../../support/project.js";
import { eventually, post } from "../../support/running.js";
import { seer } from "../../support/seer.js";
import { fileOf, readJson } from "../../support/shop.js";
import { CAPTURE, collector, newTrace, stopTracing } from "../../support/tracing.js";

describe("with a script", () => {
  let host = null;
  beforeAll(async () => {
    host = await startHostHere({ extensions: [asker], env: { SHOP_KEY: "sk-0123456789abcdef" } });
  });
  afterAll(() => host.close());
  const lastRequest = () => host.modelRequests.at(-1);

  test("it is one request with no tools, which takes its place among the rounds and is saved nowhere", async () => {
    host.script(
      { call: "ask", args: { prompt: "Sum up.", options: { system: "Be brief." } } },
      "<think>Hm.</think>Gist.",
      "Done.",
    );
    expect(await host.send("Go.")).toMatchObject({ reply: "Done.", calls: [{ result: "Gist." }] });
    expect(host.modelRequests.at(-2)).toEqual({
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "Sum up." },
      ],
      tools: [],
    });
    expect(await host.client.conversations()).toHaveLength(1);
  });

  test("an answer is repaired and checked by its schema, which the model is shown", async () => {
    host.script('{"total": "3.5", "due": "2027-01-31T00:00:00Z", "note": 1}', '{"total": 1, "due": null}', '{"n": 2}');
    expect(await host.call("total", { prompt: "Read." })).toEqual(["3.50", 2027]);
    expect(lastRequest().messages[0].content).toContain('"total":{"type":"number"}');
    expect(await host.callAsModel("total", { prompt: "Read." })).toBe('["1.00",null]');
    const schema = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
    expect(await host.call("ask", { prompt: "Count.", options: { schema } })).toEqual({ n: 2 });
  });

  test.for([
    ['{"total": "much"}', /answer does not fit the schema: total .*number/],
    ["I cannot say.", /must be a JSON object, got "I cannot say."/],
    ["<think>Hm", /empty answer/],
  ])("the answer %s fails the call, and not as a fault of its arguments", async ([answer, message]) => {
    host.script(answer);
    await expect(host.call("total", { prompt: "Read." })).rejects.toMatchObject({
      kind: "failed",
      message: expect.stringMatching(message),
    });
  });

  test.for([
    [" ", {}, "the prompt must be a string that is not empty"],
    ["Hi", { teir: "fast" }, "tier"],
    ["Hi", { tier: "best" }, "must be one of fast, default"],
    ["Hi", { files: "a.png" }, "`files` must be a list"],
    ["Hi", { files: ["/no/such.png"] }, 'there is no file "/no/such.png"'],
    ["Hi", { schema: { type: "array" } }, "Put this schema under a key"],
  ])("%j with %j is refused before any request", async ([prompt, options, message]) => {
    const before = host.modelRequests.length;
    expect(await host.callAsModel("ask", { prompt, options })).toContain(message);
    expect(host.modelRequests).toHaveLength(before);
  });

  test.for([
    [{ type: "application/zip", name: "a.zip" }, '"a.zip" is none of those'],
    [{ type: "image/png", name: "a.png", size: 0 }, '"a.png" is empty'],
    [{ type: "image/png", name: "a.png", size: 15 * 2 ** 20 }, "14 MiB in all"],
  ])("the file %j is refused", async ([args, message]) => {
    expect(await host.callAsModel("look", args)).toContain(message);
  });

  test("a text file goes in the message, and no secret does", async () => {
    const folder = write(temporaryFolder(), { "list.ts": "\uFEFFkey\r\nsk-0123456789abcdef" });
    host.script("One.", "Two.");
    await host.call("ask", { prompt: "Read.", options: { files: [join(folder, "list.ts")] } });
    expect(lastRequest().messages[0].content).toContain('"list.ts"]\nkey\r\n[secret]\n');
    await host.call("leak");
    expect(lastRequest().messages[0].content).toBe("The key is [secret]");
  });

  test("that has run out, or gives a tool call, says so", async () => {
    host.script({ call: "ask" });
    expect(await host.callAsModel("ask", { prompt: "Hi" })).toContain("gave model.ask() a tool call");
    expect(await host.callAsModel("ask", { prompt: "Hi" })).toContain("Give host.script() one for each model.ask()");
  });
});

test("a test host with no script and no model says how to give one", async () => {
  await expect((await hostHere(asker)).call("ask", { prompt: "Hi" })).rejects.toMatchObject({
    kind: "unavailable",
    message: "there is no model to ask: give host.script() its answer, or startHost() a `model`.",
  });
});

test("scriptModel answers in the test's own process, and each call replaces the last", async () => {
  scriptModel("unused");
  const requests = scriptModel(([{ content }]) => content.toUpperCase(), new Error("no credit"));
  expect(await model.ask("hello")).toBe("HELLO");
  await expect(model.ask("again")).rejects.toThrow("the model did not answer: no credit");
  await expect(model.ask("more")).rejects.toThrow("Give scriptModel() one for each model.ask()");
  expect(requests.map(({ messages }) => messages[0].content)).toEqual(["hello", "again", "more"]);
});

describe("under a host that knows nothing of it", () => {
  const choice = (provider, name) => ({ provider, model: name });
  async function underGolem(conf, providers = [parrot], options = {}) {
    const home = write(temporaryFolder(), conf ? { ".golem/conf.json": conf } : {});
    const host = await hostHere(...providers, options);
    const running = backgroundHere(host, asker, { env: { HOME: home }, limits: { restart: options.restart ?? 0 } });
    await running.started;
    return Object.assign(host, { home, printed: () => host.output() + running.printed() });
  }
  const BOTH = { default_model: choice("parrot", "large"), fast_model: choice("parrot", "small") };

  test("it uses the models of conf.json, as that is at each request", async () => {
    const host = await underGolem(`\uFEFF${JSON.stringify(BOTH)}\r\n`);
    expect(await host.call("ask", { prompt: "Hi" })).toBe("small: Hi");
    expect(await host.call("ask", { prompt: "Hi", options: { tier: "default" } })).toBe("large: Hi");
    expect(await host.call("total", { prompt: "Hi" })).toEqual(["1.00", null]);
    write(host.home, { ".golem/conf.json": { default_model: choice("parrot", "plain") } });
    expect(await host.call("ask", { prompt: "Hi" })).toBe("plain: Hi");
    expect(await host.call("total", { prompt: "Hi" })).toEqual(["2.00", null]);
    expect(await host.callAsModel("ask", { prompt: "fail" })).toBe("error: the model did not answer: 402 no credit");
  });

  test.for([
    [undefined, [parrot], /default_model names none\. Choose one .*`golem install --template openai`/],
    [
      { fast_model: { model: "m" } },
      [parrot],
      /fast_model names the provider "openrouter", which is not running\. Choose a running one .*conf\.json: "parrot"\./,
    ],
    [BOTH, [], /"parrot", which is not running\. Install one, as with `golem install/],
    ["{", [], /conf\.json is not a valid JSON object/],
  ])("with the settings %j its error names the fix", async ([conf, providers, message]) => {
    const host = await underGolem(conf, providers);
    await expect(host.call("ask", { prompt: "Hi" })).rejects.toMatchObject({
      kind: "unavailable",
      message: expect.stringMatching(message),
    });
  });

  test("it waits for a provider that is still starting", async () => {
    const host = await underGolem(BOTH, [], { restart: 30_000 });
    const asking = host.call("ask", { prompt: "Hi" });
    await backgroundHere(host, parrot).started;
    expect(await asking).toBe("small: Hi");
  });

  test("it ends with its call, or with its own signal", async () => {
    const host = await underGolem(BOTH);
    const stop = new AbortController();
    const asking = host
      .tool("ask")
      .call({ prompt: "wait" }, { signal: stop.signal })
      .catch(({ kind }) => kind);
    await eventually(() => expect(host.printed()).toContain("waiting"));
    stop.abort();
    expect(await asking).toBe("cancelled");
    await eventually(() => expect(host.printed()).toContain("ended"));
    expect(await host.call("impatient")).toBe("TimeoutError");
  });

  test("a model may take longer than the host would wait, whose own request is told why it has no answer", async () => {
    const host = await underGolem(BOTH, [parrot], { limits: { hostCall: 400 } });
    expect(await host.call("ask", { prompt: "slowly" })).toBe("small: slowly");
    await expect(host.provider("parrot").chat("small", [{ role: "user", content: "wait" }])).rejects.toThrow(
      /did not answer within the 0.4 s that Golem waits\. .*faster model.*CONTEXT_BUDGET/,
    );
    expect(host.printed()).toContain("ended");
  });

  test("a picture reaches a model that sees, whatever its name, and no other model may guess", async () => {
    const host = await underGolem({ fast_model: choice("seer", "sees") }, [seer, parrot]);
    const look = () => host.callAsModel("look", { type: "image/png", name: "scan.v2.txt" });
    expect(JSON.parse(await look()).messages[0].files).toEqual(["image/png 4"]);
    for (const other of [choice("seer", "blind"), choice("parrot", "small")]) {
      write(host.home, { ".golem/conf.json": { fast_model: other } });
      expect(await look()).toMatch(`error: ${other.provider}:${other.model} cannot see the file.`);
    }
  });
});

test("its span is under its call's, and the provider's is under it", async ({ onTestFinished }) => {
  onTestFinished(stopTracing);
  const spans = collector();
  const traced = spans.extension(`import { model } from "golem-agent-sdk";
import { setUp } from "./otel.js";
setUp();
export const tools = { gist: () => model.ask("Hi") };`);
  const host = await hostHere(traced, parrot, { model: "parrot:small", env: { [CAPTURE]: "true" } });
  const trace = newTrace();
  const { callback_url: url } = host.registrations().find(({ tools }) => tools);
  await post(host, "/v1/tools/gist", {}, { url, headers: { traceparent: trace.traceparent } });
  await spans.trace(trace, 3);
  const [provider, ask, call] = spans.spans();
  expect([provider.parentId, ask.parentId, call.name]).toEqual([ask.spanId, call.spanId, "execute_tool gist"]);
  expect(ask).toMatchObject({
    name: "chat small",
    attributes: { "gen_ai.provider.name": "parrot", "gen_ai.output.messages": expect.stringContaining("small: Hi") },
  });
});

describe("a replay", () => {
  const FIXTURE = join(ROOT, "test/fixtures/recording-format-2-asks.json");
  const edited = (from, to) => fileOf(readFileSync(FIXTURE, "utf8").replace(from, to));

  test("gives the recorded answers and failures, and asks no model", async () => {
    const host = await hostHere(asker);
    host.script("Left alone.");
    await host.replay(FIXTURE);
    expect(await host.call("ask", { prompt: "Hi" })).toBe("Left alone.");
  });

  test("gives no answer where the tool had stopped waiting", async () => {
    const calls = [{ tool: "impatient", arguments: {}, asks: [{ prompt: "wait" }], result: "TimeoutError" }];
    const turns = [{ conversation: "c", channel: "c", user: "Go.", rounds: [{ calls }] }];
    await expect((await hostHere(asker)).replay(fileOf({ format: 2, tools: {}, turns }))).resolves.toBeUndefined();
  });

  test("gives each answer to its own prompt, and shows a prompt that has changed", async () => {
    const asks = [
      { prompt: "b", answer: "B" },
      { prompt: "a", answer: "A" },
    ];
    const calls = [{ tool: "both", arguments: { prompts: ["a", "b"] }, asks, result: ["A", "B"] }];
    const host = await hostHere(asker);
    await host.replay(
      fileOf({ format: 2, tools: {}, turns: [{ conversation: "c", channel: "c", user: "Go.", rounds: [{ calls }] }] }),
    );
    const changed = edited(/"prompt": "Hello",\n/, '"prompt": "Good day",\n');
    await expect(host.replay(changed)).rejects.toThrow(
      /what it asks the model has changed\n\s+- Good day\n\s+\+ Hello/,
    );
    await host.replay(changed, { update: true });
    expect(readJson(changed)).toEqual(readJson(FIXTURE));
  });
});
