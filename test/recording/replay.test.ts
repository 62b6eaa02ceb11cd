import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { startHost } from "golem-agent-sdk/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { golem, ROOT, temporaryFolder, write } from "../support/project.js";
import { background, eventually, hostFor } from "../support/running.js";
import { provider, readJson, recordingOf, shop } from "../support/shop.js";

// It stands for the files that users have, so it is never made again.
const FIXTURE = join(ROOT, "test/packaging/fixtures/recording-format-1.json");
const env = { SHOP_KEY: "another-key" };
const fileOf = (content) => join(write(temporaryFolder(), { "r.json": content }), "r.json");
const TEA = { item: "tea", cents: 250, tags: ["fresh", "local"] };

describe("on one host", () => {
  let folder = null;
  let host = null;
  beforeAll(async () => {
    folder = shop();
    host = await startHost({ extensions: [folder], env });
  });
  afterAll(() => host?.close());
  const failure = (content) =>
    host.replay(fileOf(content)).then(
      () => "",
      ({ message }) => message,
    );
  const echo = (text, result, marks = {}) => recordingOf([[{ tool: "echo", arguments: { text }, result, ...marks }]]);

  test("a file of format 1 replays, also as other editors save it, and its mocked tool does not run", async () => {
    await host.replay(pathToFileURL(FIXTURE));
    const reversed = (_key, value) =>
      value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
    await host.replay(fileOf(`\uFEFF${JSON.stringify(readJson(FIXTURE), reversed, "\t").replaceAll("\n", "\r\n")}`));
    expect(readFileSync(join(folder, "ran.txt"), "utf8")).not.toContain("mail");
    await expect(host.nextTurn({ timeout: 1 })).rejects.toThrow("no turn from a channel");
  });

  test("a replay leaves the test's own scripts alone", async () => {
    host.user.script("s");
    host.script("Scripted.");
    await host.replay(FIXTURE);
    expect(await host.call("shirt")).toBe("size s");
    expect((await host.send("Hello.")).reply).toBe("Scripted.");
  });

  test.each([
    ["anything", "else", true],
    ["took 5 ms", "took 1234 ms", ["/\\d+ MS/i"]],
    ['{"a b": 1, "c": [1, 2]}', { c: [7], "a b": 2 }, ['$["a b"]', "$.c[*]"]],
    ['{"id":1,"at":"at 10:15"}', { id: 2, at: "at 9:00" }, ["$.id", "/\\d+:\\d+/"]],
    ["another-key", "another-key", undefined],
  ])("%s passes for %j where %j varies", async (text, result, varies) => {
    expect(await failure(echo(text, result, { varies }))).toBe("");
  });

  test.each([
    ['{"id":1,"n":1}', { id: 2, n: 2 }, ["$.id"], "- $.n: 2\n    + $.n: 1"],
    ['{"n":1}', { id: 2, n: 1 }, ["$.id"], '- $.id: "[varies]"'],
    ['{"n":"1"}', { n: 1 }, undefined, '- $.n: 1\n    + $.n: "1"'],
    ["[0,1,2,3]", [1, 2, 3], undefined, "changed\n    + $[0]: 0\n\n"],
    ["[12345678901234567891]", "[12345678901234567892]", undefined, '+ $[0]: "12345678901234567891"'],
    ["a\nb \nc", "a\nb\nc", undefined, '      a\n    - b\n    + "b "\n      c'],
    [`${"x".repeat(900)}new`, `${"x".repeat(900)}old`, undefined, `+ …${"x".repeat(50)}new`],
    ["\u001b[2J", "plain", undefined, "+ \\u001b[2J"],
  ])("difference %# is shown", async (text, result, varies, shown) => {
    expect(await failure(echo(text, result, { varies }))).toContain(shown);
  });

  test("a failure is a difference even where the whole result varies", async () => {
    const call = { tool: "price", arguments: { item: "unicorn" }, result: "fine", varies: true };
    expect(await failure(recordingOf([[call]]))).toContain("it fails now\n    - fine\n    + error: we have no unicorn");
  });

  test("an approval that is no longer asked for is a difference", async () => {
    const questions = [{ kind: "approve", answer: "yes" }];
    expect(await failure(echo("a", "a", { questions }))).toContain('changed\n    - approve, answered "yes"');
  });

  test.each([
    [{ format: 2, later: true }, "has format 2, which a newer release wrote"],
    [{ name: "a-package" }, "is not a recording"],
    ['{\n "format": 1,\n "turns": [1,],\n "tools": {}\n}', "r.json:3 is not valid JSON"],
    ['{\n "format": 1\n "turns": []\n}', "r.json:3 is not valid JSON"],
    [echo("a", "a", { vary: true }), '$.turns[0].rounds[0].calls[0]: unknown key "vary". Did you mean "varies"?'],
    [echo("a", "a", { varies: ["id"] }), 'varies[0] must be a JSON path such as "$.items[*].id", or a pattern'],
    [echo("a", "a", { varies: ["/(/"] }), "varies[0]: Invalid regular expression"],
    [echo("a", "a", { mock: "yes" }), "calls[0].mock must be true or false"],
    [{ ...echo("a", "a"), tools: { ecko: { mock: true } } }, 'which no call here names. Did you mean "echo"?'],
    [JSON.stringify(echo(0, "a")).replace(":0", ":12345678901234567891"), "12345678901234567891 would be rounded"],
    [recordingOf([]), "would test nothing"],
  ])("mistake %# in a file is named", async (content, message) => {
    expect(await failure(content)).toContain(message);
  });
});

test("every change is reported alike by the command and the kit, and an update accepts them and keeps the marks", async () => {
  const changes = {
    "cents: 250, tags": "cents: 300, tags",
    "Give an item's price.": "Give a price.",
    "price(item: string)": "price(item: string, count?: number)",
    " order, ": " ",
  };
  const folder = shop(changes);
  const file = fileOf(readFileSync(FIXTURE));
  const { stdout, exitCode } = await golem(["replay", file, "--dir", folder], { env });
  expect(exitCode).toBe(1);
  expect(stdout.replace(file, "FILE").trim()).toMatchInlineSnapshot(`
    "FILE: 5 differences (- recorded, + now)

      tool price: the description has changed
        - Give an item's price.
        + Give a price.

      tool price: the schema has changed
        + $.properties.count: {"type":"number"}

      tool order is gone: none of these extensions offers it

      turn 1, call 1, price {"item":"tea"}: the result has changed
        - $.cents: 250
        + $.cents: 300

      turn 2, call 1, order {"id":12345678901234567891}: the result has changed
        - error: invalid arguments for order: id needs a string (matching ^-?[0-9]+$), got 12345678901234567000
        + unknown tool: order

    Accept a change with \`golem replay --update\`. Mark a result that varies with "varies" in the file."
  `);

  const host = await hostFor(folder, { env });
  await expect(host.replay(file)).rejects.toMatchObject({ message: stdout.trim() });
  expect(readFileSync(file)).toEqual(readFileSync(FIXTURE));
  const copy = fileOf(readFileSync(FIXTURE));
  await host.replay(copy, { update: true });
  await host.replay(copy);

  expect(await golem(["replay", file, "--dir", folder, "--update"], { env })).toMatchObject({ exitCode: 0 });
  const [before, after] = [readJson(FIXTURE), readJson(file)];
  expect(after).toEqual(readJson(copy));
  expect(after.turns[0].rounds[0].calls[0].result.cents).toBe(300);
  expect(after.turns.slice(2)).toEqual(before.turns.slice(2));
  expect([after.tools.mail, after.tools.receipt]).toEqual([before.tools.mail, before.tools.receipt]);
});

test("Ctrl-C during an update leaves the file as it was", async () => {
  const folder = shop({ "(text: string) => text": '(text: string) => (ran("echo"), new Promise(() => {}))' });
  const recording = recordingOf([[{ tool: "echo", arguments: { text: "a" }, result: "a" }]]);
  const file = fileOf(recording);
  const { child } = background(["replay", file, "--update"], { cwd: folder });
  await eventually(() => expect(existsSync(join(folder, "ran.txt"))).toBe(true));
  child.kill("SIGINT");
  expect((await child).exitCode).toBe(130);
  expect(readJson(file)).toEqual(recording);
});

test("--model sends the recorded messages with today's tools, counts the choices, and runs no tool", async () => {
  const model = provider(`
    import { appendFileSync } from "node:fs";
    import { Provider } from "golem-agent-sdk";

    const call = (name, text) => ({ tool_calls: [{ id: "x", type: "function", function: { name, arguments: text } }] });
    const same = call("price", '{ "n": 1.0, "item": "tea" }');
    const replies = [same, call("price", '{"item":"Tea"}'), call("echo", "{}"), null];
    export class Puppet extends Provider {
      chat(model, messages, tools) {
        appendFileSync("asked.txt", JSON.stringify({ messages, tools }) + "\\n");
        if (messages.at(-1).role === "tool") return { content: "Any words." };
        const reply = model === "good" ? same : replies.shift();
        if (!reply) throw new Error("overloaded");
        return reply;
      }
    }`);
  const call = { tool: "price", arguments: { item: "tea", n: 1 }, result: TEA };
  const folder = shop({}, { "r.json": recordingOf([[call]], { price: { description: "An old description." } }) });
  const ask = (...more) => golem(["replay", "r.json", "--dir", ".", "--dir", model, ...more], { cwd: folder });

  const { stdout, exitCode } = await ask("--model", "puppet:poor", "--times", "4");
  expect(stdout).toMatchInlineSnapshot(`
    "r.json: puppet:poor, 4 runs
      turn 1: "Go."
        round 1: price {"item":"tea","n":1}
          same tools: 2 of 3; same tools and arguments: 1 of 3
          1 × price {"item":"Tea"}
          1 × echo {}
          1 × the provider failed: overloaded
        round 2: a reply with no tool call
          no tool: 4 of 4
      The model chose as recorded in 5 of 7 answers. In 1 round it did so in half of the runs or fewer. The provider failed 1 time."
  `);
  expect(exitCode).toBe(1);
  const { messages, tools } = JSON.parse(readFileSync(join(model, "asked.txt"), "utf8").trim().split("\n").at(-1));
  expect(tools.find(({ name }) => name === "price").description).toBe("Give an item's price.");
  expect(messages.slice(1)).toMatchObject([
    { role: "user", content: "Go." },
    { role: "assistant", tool_calls: [{ id: "call00001", function: { name: "price" } }] },
    { role: "tool", tool_call_id: "call00001", content: JSON.stringify(TEA) },
  ]);
  expect(await ask("--model", "puppet:good")).toMatchObject({ exitCode: 0 });
  expect(existsSync(join(folder, "ran.txt"))).toBe(false);
});

test.each([
  [["--times", "3"], 2, "--times needs --model"],
  [["--model", "a:b", "--update"], 2, "cannot be used with"],
  [["--model", "a:b"], 2, 'none of these extensions has the provider "a"'],
  [["."], 2, "Name it as --dir ."],
  [[], 1, "there are no recordings in test/recordings"],
  [["none.json"], 1, "there is no file none.json"],
])("golem replay %j is refused", async (args, status, message) => {
  const { stderr, exitCode } = await golem(["replay", ...args], { cwd: shop() });
  expect(stderr).toContain(message);
  expect(exitCode).toBe(status);
});
