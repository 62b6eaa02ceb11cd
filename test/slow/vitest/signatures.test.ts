import { readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { buildHere } from "../../support/in-process.js";
import { extension, toolsOf, withPackages, write } from "../../support/project.js";
import { childrenOf } from "../../support/running.js";
import { config, passes, project, vitest } from "./support.js";

// Each test runs Vitest and the compiler.
vi.setConfig({ testTimeout: 180_000 });

const INDEX = `import { declareError, tool, toolset } from "golem-agent-sdk";
import memoize from "p-memoize";
import { shout } from "built";
import { whisper } from "linked";
import { rate } from "@/rates.js";
import note from "./note.md" with { type: "text" };
import bytes from "./note.md" with { type: "bytes" };
import * as windows from "./lib/windows.js";
import { circular } from "./lib/circular.js";
import type { Order } from "./lib/types.js";

/** Place an order. */
export function order(order: Order, count = 2) {
  if (count > 100) {
    throw new Error("too many");
  }
  return order.size === "s" ? count : count * rate();
}
/** Look a word up. @readonly */
async function define(word: string) { return word || "none"; }
class Cart {
  #items: string[] = [];
  /** Add an item. */
  add(item: string) { return this.#items.push(item); }
  /** Nobody calls it. */
  clear() { this.#items = []; }
}
/** Half of it. */
const half = (n: number) => (
  n > 0
    ? n / 2
    : 0
);
const untested = (n: number) =>
  n ?? 1;
const cached = memoize(define);
export const Missing = declareError<{ id: string }>("missing");
/** Reads the note. */
const peek = tool({ errors: [Missing], run: (loud: boolean = false) => ({ note, size: bytes.length, loud }) });
export const nothing = () => {};
export const tools = toolset([order, { cached, cart: new Cart(), windows }, half, untested, peek, shout, whisper, circular, nothing]);
`;

const FILES = {
  "tsconfig.json": { compilerOptions: { strict: true, module: "preserve", paths: { "@/*": ["./lib/*"] } } },
  "note.md": "\uFEFFhi",
  "lib/types.ts": `export interface Order { /** How large. */ size: "s" | "m" }`,
  "lib/rates.ts": "export const rate = () => 3;",
  "lib/circular.ts": `import { tools } from "../index.js";
export function circular(from = 0) { return tools.names().slice(from); }`,
  "lib/windows.ts": `\uFEFFexport { Order } from "./types.js";\r\n/**\r\n * Größe 😀.\r\n */\r\nexport async function pad(text: string,\r\n  width = 4) {\r\n  await using _ = null;\r\n  return text.padEnd(width);\r\n}\r\n`,
};

const TEST = `import { writeFileSync } from "node:fs";
import { tool, toolset } from "golem-agent-sdk";
import { startHost } from "golem-agent-sdk/testing";
import { expect, test, vi } from "vitest";
import "./lib/circular.js";
import { tools } from "./index.js";

vi.mock("@/rates.js", () => ({ rate: () => 10 }));
const spy = vi.hoisted(() => vi.fn((a: number) => a));

test("what the model sees", async () => {
  await using host = await startHost({ extensions: [], tools });
  host.script((_messages, offered) => (writeFileSync("offered.json", JSON.stringify(offered)), "done"));
  await host.send("hello");
  expect(await host.callAsModel("order", { order: { size: "m" }, count: "3" })).toBe("30");
});
test("calls", async () => {
  await expect(tools.call("order", { order: { size: "l" } })).rejects.toMatchObject({ kind: "invalid_input" });
  expect(await tools.call("peek")).toEqual({ note: "hi", size: 5, loud: false });
  expect(await tools.call("cart_add", { item: "a" })).toBe(1);
  expect(await tools.call("windows_pad", { text: "a" })).toBe("a   ");
  expect(await tools.call("shout", { text: "a" })).toBe("A");
  await expect(tools.call("half", { n: 1 })).rejects.toMatchObject({ kind: "denied" });
  const { readOnly } = tools.surface().find(({ name }) => name === "cached");
  const { errors } = tools.surface().find(({ name }) => name === "peek");
  expect([readOnly, errors[0].payload.required]).toEqual([true, ["id"]]);
});
test("tools of the test's own", async () => {
  class Counter { /** Count. */ up(by: number) { return by + 1; } }
  expect(await tool({ run: (a: number, b = 1) => a + b }).call({ a: 1 })).toBe(2);
  expect(await toolset({ counter: new Counter(), spy }).call("counter_up", { by: 1 })).toBe(2);
  const takes = (callback: () => void) => callback();
  expect(() => toolset([takes])).toThrow(/^a\\.test\\.ts:\\d+: tool "takes": .*callback/);
});
test("a stack names the source", async () => {
  await tools.call("order", { order: { size: "s" }, count: 101 }).catch((error) => { throw error.cause; });
});
`;

async function built(name, source) {
  const folder = extension(source, { name });
  write(folder, {
    "package.json": { ...JSON.parse(readFileSync(join(folder, "package.json"))), exports: "./dist/index.js" },
  });
  return buildHere(withPackages(folder, ["golem-agent-sdk"]));
}

test("a tool in the test's process is the tool that a real process has, with coverage on", async () => {
  const files = { ...FILES, "a.test.ts": TEST };
  const folder = project(INDEX, { files, golem: { permissions: { ask: ["half"] } } });
  const library = (name, change) =>
    `/** Say it. */ export const ${name} = (text: string) => text.${change}(); export const tools = [${name}];`;
  const [installed, linked] = await Promise.all([
    built("built", library("shout", "toUpperCase")),
    built("linked", library("whisper", "toLowerCase")),
  ]);
  renameSync(installed, join(folder, "node_modules/built"));
  symlinkSync(linked, join(folder, "node_modules/linked"));

  const [real, { all }] = await Promise.all([
    toolsOf(folder),
    vitest(folder, ["run", "--coverage", "--coverage.provider=istanbul"]),
  ]);
  expect(all).toContain("1 failed | 3 passed");
  expect(all).toMatch(/Error: too many\n.*order index\.ts:15:11/);
  const offered = JSON.parse(readFileSync(join(folder, "offered.json"), "utf8"));
  expect(Object.keys(real)).toHaveLength(12);
  expect(Object.fromEntries(offered.map((tool) => [tool.name, tool]))).toEqual(real);
});

const COVERED = `${INDEX.replace(/^import .*(built|linked|rates|note|circular).*\n/gm, "").replace(/^export const tools.*/m, "")}
const [note, bytes, rate] = ["", "", () => 1];
export const tools = [order, { cached, cart: new Cart(), windows }, half, untested, peek, nothing,
  note ? memoize(async (a: string) =>
    a) : { other: (a: string) => ({
      a }) }];
export { half, cached };
`;

test.for(["v8", "istanbul"])("coverage by %s is the same as without the plugin", async (provider) => {
  const folder = project(COVERED, {
    files: {
      ...FILES,
      "lib/circular.ts": "export const neverImported = (a: number) => (a ? 1 : 2);",
      "plain.config.ts": config(""),
      "a.test.ts": `import { test } from "vitest";
import { cached, half, order } from "./index.js";
import { pad } from "./lib/windows.js";
test("some", () => Promise.all([order({ size: "s" }), half(2), cached("a"), pad("a")]));`,
    },
  });
  const coverageWith = async (name) => {
    const options = [`provider=${provider}`, "reporter=json", `reportsDirectory=${name}`, "include={index,lib/*}.ts"];
    await passes(
      vitest(folder, ["run", `--config=${name}.config.ts`, "--coverage", ...options.map((one) => `--coverage.${one}`)]),
    );
    const report = JSON.parse(readFileSync(join(folder, name, "coverage-final.json"), "utf8"));
    const counts = (places, hits) =>
      Object.entries(places)
        .map(([id, place]) => `line ${(place.loc ?? place).start.line}: ${hits[id]}`)
        .sort();
    return Object.entries(report)
      .sort()
      .map(([file, { statementMap, s, fnMap, f, branchMap, b }]) => ({
        ...{ file, statements: counts(statementMap, s) },
        ...{ functions: counts(fnMap, f), branches: counts(branchMap, b) },
      }));
  };
  const [marked, plain] = await Promise.all([coverageWith("vitest"), coverageWith("plain")]);
  expect(marked).toEqual(plain);
  expect(marked[0].statements).toEqual(expect.arrayContaining(["line 9: 0", "line 11: 1"]));
  expect(marked[0].branches).toContain("line 11: 1,0");
});

test("in watch mode, a change to a source, to a file of types or to a text gives fresh tools", async () => {
  const source = (description) => `import type { Size } from "./types.js";
import unit from "./unit.txt";
/** ${description} */ export const pick = (size: Size) => size + unit;
export const tools = [pick];`;
  const folder = project(source("First."), {
    files: {
      "types.ts": 'export type Size = "s" | "m";',
      "unit.txt": "cm",
      "a.test.ts": `import { toolset } from "golem-agent-sdk";
import { test } from "vitest";
import { tools } from "./index.js";
test("show", async () => {
  const [{ description, input }] = toolset(tools).surface();
  console.log("seen", description, input.properties.size.enum.toSorted().join(), await toolset(tools).call("pick", { size: "s" }));
});`,
    },
  });
  const child = vitest(folder, ["watch"]);
  onTestFinished(() => child.kill() && child);
  let printed = "";
  child.all.on("data", (text) => (printed += text));
  const shows = (text) =>
    vi.waitFor(() => expect(printed.split(text)[1], printed).toContain("Waiting for file changes"), 60_000);
  await shows("seen First. m,s scm");
  write(folder, { "types.ts": 'export type Size = "s" | "xl";' });
  await shows("seen First. s,xl scm");
  const compilers = () => childrenOf(child.pid).filter(({ command }) => command.includes("compiler.js"));
  const kept = compilers();
  write(folder, { "index.ts": source("Second.") });
  await shows("seen Second. s,xl scm");
  write(folder, { "unit.txt": "mm" });
  await shows("seen Second. s,xl smm");
  if (process.platform === "linux") expect([kept.length, compilers()]).toEqual([1, kept]);
});

test("a tool whose own module is mocked keeps its name, description, schema and defaults", async () => {
  const testOf = (mocking, result) => `import { toolset } from "golem-agent-sdk";
import { expect, test, vi } from "vitest";
import { tools } from "./index.js";
import { price } from "./rates.js";
vi.mock("./rates.js"${mocking});
test("mocked", async () => {
  const set = toolset(tools);
  expect(set.names()).toEqual(["all_price", "keyed_price", "member", "price"]);
  for (const { name, description, input } of set.surface()) {
    expect([description, input.required, input.properties.count.default]).toEqual(["Gives a price.", ["item"], 2]);
    expect(await set.call(name, { item: "tea" })).toBe(${result});
    await expect(set.call(name, {})).rejects.toMatchObject({ kind: "invalid_input" });
  }
  expect(vi.mocked(price).mock.calls.map(([item]) => item)).toEqual(["tea", "tea", "tea", "tea"]);
});`;
  const source = `import * as all from "./rates.js";
import { price } from "./rates.js";
export const tools = [price, { keyed: { price }, all, member: all.price }];`;
  const files = {
    "rates.ts": "/** Gives a price. */ export function price(item: string, count = 2) { return item.length * count; }",
    "auto.test.ts": testOf("", undefined),
    "spy.test.ts": testOf(", { spy: true }", 6),
    "factory.test.ts": testOf(", () => ({ price: vi.fn(() => 9) })", 9),
  };
  expect(await passes(vitest(project(source, { files }), ["run"]))).toContain("3 passed");
});
