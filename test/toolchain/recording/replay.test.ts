import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { golemHere } from "../../support/cli-here.js";
import { hostHere, startHostHere } from "../../support/in-process.js";
import { extension, ROOT, withPackages } from "../../support/project.js";
import { FIXTURE, fileOf, readJson, recordingOf, shop } from "../../support/shop.js";

const env = { SHOP_KEY: "another-key" };

test("a file of format 2 replays its task to the end, and wakes nobody", async () => {
  const tea = (result) =>
    extension(
      `export const tools = {\n/** Brew a pot of tea. @background */\nbrew: async (seconds: number) => "${result}" };`,
    );
  const fixture = join(ROOT, "test/fixtures/recording-format-2.json");
  const host = await hostHere(tea("The tea is ready."));
  await host.replay(fixture);
  await host.nextEvent();
  await expect(host.nextTurn({ timeout: 200 })).rejects.toThrow("no turn");
  await expect((await hostHere(tea("The tea is cold."))).replay(fixture)).rejects.toThrow("the result has changed");
});

test("a missing extension is named, and an update leaves the file alone", async () => {
  const relay = `import { remoteTool } from "golem-agent-sdk";
    export const tools = { relay: () => remoteTool("price").call({ item: "tea" }) };`;
  const folder = withPackages(extension(relay, { golem: { uses: ["price"] } }), ["golem-agent-sdk"]);
  const host = await hostHere(folder);
  const calls = (tool) => [[{ tool, arguments: {}, result: "250" }]];
  for (const [recording, needs] of [
    [recordingOf(calls("price"), { price: { extension: "shop" } }), "the extension shop"],
    [recordingOf(calls("price"), { price: { description: "A price." } }), "the extension that has price"],
    [recordingOf(calls("relay")), "the extension that has price"],
  ]) {
    const file = fileOf(recording);
    const message = `${file}: it needs ${needs}. Name each extension's folder under \`extensions\` in startHost().`;
    await expect(host.replay(file, { update: true })).rejects.toMatchObject({ message });
    expect(readJson(file)).toEqual(recording);
  }
  await host.replay(fileOf(recordingOf(calls("price"), { price: { extension: "shop", mock: true } })));
});

describe("on one host", () => {
  let folder = null;
  let host = null;
  beforeAll(async () => {
    folder = shop();
    host = await startHostHere({ extensions: [folder], env });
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
    [{ format: 3, later: true }, "has format 3, which a newer release wrote"],
    [{ name: "a-package" }, "is not a recording"],
    ['{\n "format": 1,\n "turns": [1,],\n "tools": {}\n}', "r.json:3 is not valid JSON"],
    ['{\n "format": 1\n "turns": []\n}', "r.json:3 is not valid JSON"],
    [echo("a", "a", { vary: true }), '$.turns[0].rounds[0].calls[0]: unknown key "vary". Did you mean "varies"?'],
    [echo("a", "a", { varies: ["id"] }), 'varies[0] must be a JSON path such as "$.items[*].id", or a pattern'],
    [echo("a", "a", { varies: ["/(/"] }), "varies[0]: Invalid regular expression"],
    [echo("a", "a", { mock: "yes" }), "calls[0].mock must be true or false"],
    [{ ...echo("a", "a"), tools: { ecko: { mock: true } } }, 'which no call here names. Did you mean "echo"?'],
    [JSON.stringify(echo(0, "a")).replace(":0", ":12345678901234567891"), "12345678901234567891 would be rounded"],
    [echo("a", "a", { steps: [2, 1] }), 'the "steps" of echo {"text":"a"} are out of order'],
    [recordingOf([]), "would test nothing"],
  ])("mistake %# in a file is named", async (content, message) => {
    expect(await failure(content)).toContain(message);
  });
});

test.each([
  [["--times", "3"], 2, "--times needs --model"],
  [["--model", "a:b", "--update"], 2, "cannot be used with"],
  [["--model", "a:b"], 2, 'none that is installed, has the provider "a"'],
  [["."], 2, "Name it as --dir ."],
  [[], 1, "there are no recordings in test/recordings"],
])("golem replay %j is refused", async (args, status, message) => {
  const { stderr, exitCode } = await golemHere(["replay", ...args], { cwd: shop() });
  expect(stderr).toContain(message);
  expect(exitCode).toBe(status);
});

test.each([
  ["taken.json", "taken.json exists already. Delete it, or record to another file, such as taken-2.json."],
  ["taken.json/inner.json", "cannot write taken.json/inner.json"],
  ["first", "Use --record first.json.", 2],
])("--record %s is refused before anything starts", async (path, message, status = 1) => {
  const folder = shop({}, { "taken.json": "mine" });
  const { stderr, exitCode } = await golemHere(["dev", "--record", path], { cwd: folder });
  expect(stderr).toContain(message);
  expect(stderr).not.toContain("Embedded host");
  expect(exitCode).toBe(status);
  expect(readFileSync(join(folder, "taken.json"), "utf8")).toBe("mine");
});
