import { expect, test } from "vitest";
import { createExtension } from "../../../dist/internal.js";
import { hostHere } from "../../support/in-process.js";
import { extension } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const SOURCE = `import { setTimeout as sleep } from "node:timers/promises";
import { log, tool, ToolError } from "golem-agent-sdk";
export const tools = {
  mark() { log.error("here"); },
  purge: (folders: string[], dryRun = false, unit?: "day", limit?: number) => ({ folders, dryRun, unit, limit }),
  levels() { log.debug("d"); log.info("i", { n: 1n }); log.warn("w"); log.error("e"); },
  async say(text: string, wait = 0) { await sleep(wait); log.info(text); },
  leak() {
    const key = process.env.API_KEY;
    log.info("key " + key, { key, token: process.env.GOLEM_TOKEN });
    log.error("failed", new Error("bad " + key));
  },
  odd() {
    const circle: Record<string, unknown> = {};
    circle.self = circle;
    log.info("circle", circle);
    log.info("getter", { get value() { throw new Error("no"); } });
    return "survived";
  },
  echo: (count: number) => count,
  forbidden: tool({ permission: () => "deny", run: () => 1 }),
  expected() { throw new ToolError("no order for the private address"); },
  fault() { throw new TypeError("a bug"); },
};`;

const KEY = 'sk-"quoted"-0123456789';
const folder = extension(SOURCE, { golem: { env: { API_KEY: { description: "A key.", secret: true } } } });

/** A host whose `output` numbers the calls from 1. The numbers are the process's, which has had other calls. */
async function loggingHost(options = {}) {
  const host = await hostHere(folder, options);
  await host.call("mark");
  const [, mark] = /\[mark #(\d+)\]/.exec(host.output());
  const renumber = (text) => text.replace(/(?<= #)\d+(?=\])/g, (id) => id - mark);
  const output = () => renumber(host.output().replace(/^.*\[mark #.*\n?/gm, ""));
  return { output, call: host.call.bind(host), callAsModel: host.callAsModel.bind(host) };
}

/** The log's lines once it has `last`, with the prefix of the extension's name taken off. */
async function linesUpTo(host, last) {
  await eventually(() => expect(host.output()).toContain(last));
  return host.output().match(/(debug|info|warning|error): \[.*/g);
}

test.for([
  [undefined, "iwe"],
  ["debug", "diwe"],
  [" WARN ", "we"],
  ["error", "e"],
])("GOLEM_LOG=%s writes %s", async ([GOLEM_LOG, letters]) => {
  const host = await loggingHost({ env: { GOLEM_LOG } });
  const lines = {
    d: "debug: [levels #1] d",
    i: 'info: [levels #1] i {"n":"1"}',
    w: "warning: [levels #1] w",
    e: "error: [levels #1] e",
  };
  expect(await host.callAsModel("levels")).toBe("ok");
  expect(
    host
      .output()
      .split("\n")
      .filter((line) => /\] \w\b/.test(line)),
  ).toEqual([...letters].map((one) => lines[one]));
});

test("an unknown level is named, and info is used", async () => {
  const host = await loggingHost({ env: { GOLEM_LOG: "verbose" } });
  await host.call("levels");
  expect(host.output()).toMatch(/^warning: GOLEM_LOG is "verbose", so info is used.*\ninfo: /);
});

test("calls that overlap are each named in their own lines", async () => {
  const host = await loggingHost();
  await host.call("say", { text: "first" });
  await Promise.all([host.call("say", { text: "slow", wait: 200 }), host.call("levels")]);
  const lines = (await linesUpTo(host, "slow")).join("\n");
  expect(lines).toContain("info: [say #1] first");
  const [slow, levels] = [/say #(\d)\] slow/, /levels #(\d)\] w/].map((line) => line.exec(lines)[1]);
  expect([slow, levels].sort()).toEqual(["2", "3"]);
});

test("secrets are hidden in the message, the details and an error", async () => {
  const host = await loggingHost({ env: { API_KEY: KEY } });
  await host.call("leak");
  expect(await linesUpTo(host, "failed")).toEqual([
    'info: [leak #1] key [secret] {"key":"[secret]","token":"[secret]"}',
    "error: [leak #1] failed: Error: bad [secret]",
  ]);
});

test("details that JSON cannot hold do not fail the call", async () => {
  const host = await loggingHost();
  expect([await host.callAsModel("odd"), host.output()]).toEqual([
    "survived",
    expect.stringMatching(/circle .+\n.*getter .+/),
  ]);
});

test("the runtime logs each refused, denied and failed call, and each dropped argument", async () => {
  const host = await loggingHost();
  for (const [name, args] of [
    ["echo", { count: 1 }],
    ["echo", { count: 1, cuont: "", colour: null }],
    ["echo", { count: "many" }],
    ["forbidden"],
    ["expected"],
    ["fault"],
  ]) {
    await host.callAsModel(name, args);
  }
  expect(await linesUpTo(host, "a bug")).toEqual([
    'warning: [echo #2] echo has no argument "cuont". Did you mean "count"? It was dropped.',
    'warning: [echo #2] echo has no argument "colour". It was dropped.',
    expect.stringMatching(/^warning: \[echo #3\] refused: .*count/),
    expect.stringMatching(/^warning: \[forbidden #4\] denied: /),
    "warning: [expected #5] failed with ToolError. GOLEM_LOG=debug shows its message.",
    expect.stringMatching(/^error: \[fault #6\] .*TypeError: a bug/),
  ]);
});

test("at debug, a tool's own message is logged too", async () => {
  const host = await loggingHost({ env: { GOLEM_LOG: "debug" } });
  await host.callAsModel("expected");
  expect(await linesUpTo(host, "ended after")).toEqual(
    expect.arrayContaining([
      "debug: [expected #1] called by host",
      "warning: [expected #1] failed: no order for the private address",
    ]),
  );
});

test("at debug, each repair is logged from its event", async () => {
  const host = await loggingHost({ env: { GOLEM_LOG: "debug" } });
  const sent = { arguments: { folders: "a", dry_run: true, unit: "Day", limit: "" } };
  expect(await host.callAsModel("purge", sent)).toBe('{"folders":["a"],"dryRun":true,"unit":"day"}');
  expect(await linesUpTo(host, "ended after")).toEqual(
    expect.arrayContaining(
      [
        "arguments came around the arguments, and was unwrapped",
        'dryRun came as "dry_run", and was renamed',
        "folders came as one value, and was put in a list",
        "unit came in another spelling, and was corrected",
        "limit came as empty text, and was left out",
      ].map((line) => `debug: [purge #1] ${line}`),
    ),
  );
});

test("a line goes to the events", () => {
  const heard = [];
  const { log } = createExtension({ name: "sample" }, { print: (line) => heard.push(line) });
  log.debug("below the level");
  log.info("saving", { length: 3 });
  expect(heard).toEqual([{ level: "info", text: 'saving {"length":3}', call: undefined }]);
});
