import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { temporaryFolder } from "../../support/project.js";
import { passes, project, vitest } from "./support.js";

// Each test runs Vitest and the compiler.
vi.setConfig({ testTimeout: 180_000 });

const INDEX = `import { appendFileSync, readFileSync } from "node:fs";
import { dataDir, model, onStart, onStop, tool, type ToolContext, user } from "golem-agent-sdk";
import limit from "p-limit";
import { rate } from "./rates.js";

export const file = dataDir("notes.txt");
export let isOpen = false;
const record = (event: string) => process.env.EVENTS && appendFileSync(process.env.EVENTS, event + " " + file + "\\n");
onStart(async () => { await null; isOpen = true; record("start"); });
onStop(async () => { await new Promise((done) => setTimeout(done, 1)); isOpen = false; record("stop"); });

export function save(text: string) {
  if (!isOpen) throw new Error("closed");
  appendFileSync(file, text);
  return readFileSync(file, "utf8");
}
const price = () => limit(1)(() => rate());
const wait = tool({ timeout: 5000, run: (ms: number) => new Promise((done) => setTimeout(done, ms, "done")) });
const talk = async (context: ToolContext) =>
  [await user.tell("hi"), await user.confirm("Sure?"), await user.ask("Size?"), await context.conversation()];
const hosts = (context: ToolContext) => context.client.extensions();
const late = () => onStart(() => {});
const colour = () => process.env.COLOUR;
const gist = () => model.ask("Sum up.");
const erase = () => "erased";
export const tools = [save, price, wait, talk, hosts, late, colour, gist, erase];
`;

const HEAD = `import { onStart, toolset, user } from "golem-agent-sdk";
import { scriptModel, startHost } from "golem-agent-sdk/testing";
import { afterEach, expect, test, vi } from "vitest";
import { isOpen, tools } from "./index.js";
const set = toolset(tools);
`;
const SAVES = `${HEAD}test("has a folder of its own", async () => {
  expect(await Promise.all([set.call("save", { text: "a" }), set.call("save", { text: "b" })])).toEqual(["a", "ab"]);
  vi.useFakeTimers();
});`;

const FILES = {
  "rates.ts": "export const rate = () => 3;",
  "other/package.json": {
    name: "other",
    type: "module",
    golem: { tools: "./index.ts:tools", env: { COLOUR: { default: "red" } } },
  },
  "other/index.ts": "export const tools = { otherColour: () => process.env.COLOUR };",
  "one.test.ts": SAVES,
  "two.test.ts": SAVES,
  "skipped.test.ts": `${HEAD}test.skip("never runs", () => {});`,
  "host.test.ts": `${HEAD}test("runs no hook beside a host, whose timers may be fake", async () => {
  vi.useFakeTimers();
  const host = await startHost({ extensions: [".", "other"], env: { KEY: "k", EVENTS: undefined } });
  expect([await host.call("save", { text: "a" }), await host.call("otherColour"), isOpen]).toEqual(["a", "red", false]);
  host.script({ call: "colour" }, "done");
  expect((await host.send("hello")).calls[0].result).toBe("blue");
  await host.close();
  vi.useRealTimers();
});`,
  "unit.test.ts": `${HEAD}
vi.mock("./rates.js", () => ({ rate: () => 10 }));
vi.mock("p-limit", () => ({ default: () => (work) => work() + 1 }));
afterEach(() => void vi.useRealTimers());

test("a model is scripted, and never real", async () => {
  await expect(set.call("gist")).rejects.toThrow("Give its answers to scriptModel()");
  scriptModel("Short.");
  expect(await set.call("gist")).toBe("Short.");
});
test("mocks", async () => expect(await set.call("price")).toBe(11));
test("settings", async () => expect(await set.call("colour")).toBe("blue"));
test("fake timers", async () => {
  vi.useFakeTimers();
  const calls = [4000, 9000].map((ms) => toolset(tools).call("wait", { ms }).catch((error) => error.kind));
  await vi.advanceTimersByTimeAsync(5000);
  expect(await Promise.all(calls)).toEqual(["done", "timeout"]);
  await set.add({ more: (a: number) => a });
  await set.remove("more");
  expect(await set.call("talk")).toEqual([undefined, false, undefined, undefined]);
});
test("the person, and no host", async () => {
  vi.spyOn(user, "confirm").mockResolvedValueOnce(true);
  expect(await set.call("talk")).toEqual([undefined, true, undefined, undefined]);
  await expect(set.call("erase")).rejects.toThrow("nobody to ask");
  expect(await toolset(tools, { approve: () => true }).call("erase")).toBe("erased");
  await expect(set.call("hosts")).rejects.toThrow("Start one with startHost()");
});
test("hooks that come later", async () => {
  await expect(set.call("late")).rejects.toThrow("after the extension had started");
  onStart(() => { throw new Error("no database"); });
  for (const _ of [1, 2]) await expect(set.call("colour")).rejects.toThrow(/start hook.*no database/);
  vi.resetModules();
  const fresh = await import("./index.js");
  onStart(() => set.call("colour"));
  expect(await toolset(fresh.tools).call("save", { text: "a" })).toBe("a");
});`,
};

test.for([
  ["forks", [], 9],
  ["threads", ["--no-isolate", "--no-file-parallelism", "one", "two", "skipped"], 2],
])("hooks, data, mocks, timers and the person in %s", async ([pool, args, count]) => {
  let requests = 0;
  const realHost = createServer((_request, response) => response.end(String(++requests)));
  await once(realHost.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => realHost.close().closeAllConnections());
  const golem = { env: { KEY: { required: true }, COLOUR: { default: "blue" } }, permissions: { ask: ["erase"] } };
  const folder = project(INDEX, { files: FILES, golem });
  const [HOME, TMPDIR, EVENTS] = [temporaryFolder(), temporaryFolder(), join(folder, "events.txt")];
  const GOLEM_URL = `http://127.0.0.1:${realHost.address().port}`;

  const printed = await passes(vitest(folder, ["run", `--pool=${pool}`, ...args], { HOME, TMPDIR, EVENTS, GOLEM_URL }));
  expect(printed).toMatch(new RegExp(`Tests +${count} passed`));
  const events = readFileSync(EVENTS, "utf8")
    .trim()
    .split("\n")
    .map((line) => line.split(" "));
  const filesAt = (event) => events.flatMap(([kind, file]) => (kind === event ? [file] : [])).sort();
  expect(filesAt("stop")).toEqual(filesAt("start"));
  expect(new Set(filesAt("start")).size).toBe(pool === "forks" ? 3 : 2);
  for (const file of filesAt("start")) expect(file.startsWith(TMPDIR)).toBe(true);
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith("golem-state"))).toEqual([]);
  expect([requests, existsSync(join(HOME, ".golem")), existsSync(join(folder, ".golem"))]).toEqual([0, false, false]);
});
