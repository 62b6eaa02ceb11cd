import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { context, propagation, trace } from "@opentelemetry/api";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { tool, toolset } from "golem-agent-sdk";
import { afterEach, describe, expect, test } from "vitest";
import { golem, ROOT, temporaryFolder } from "../../support/project.js";
import { hostFor, launch, post } from "../../support/running.js";
import { collector } from "../../support/tracing.js";

const IMPORTS = `import { onStart, onStop, tool } from "golem-agent-sdk";\nimport { setUp } from "./otel.js";\n`;
const PING = `export const tools = { ping: () => "pong" };`;

describe("golem call sends the span that waits in a batch", () => {
  test.each([
    ["as a module loads", "setUp({ isBatched: true });"],
    ["in a start hook", "onStart(() => { setUp({ isBatched: true }); });"],
    ["with a stop hook", "const provider = setUp({ isBatched: true }); onStop(() => provider.shutdown());"],
    ["by --import", "", { NODE_OPTIONS: "--import ./early.js" }],
    ["by --require", "", { NODE_OPTIONS: "--require ./early.js" }],
  ])("when tracing is set up %s", async (_, code, env = {}) => {
    const collected = collector();
    const files = { "early.js": `import { setUp } from "./otel.js"; setUp({ isBatched: true });` };
    const cwd = collected.extension(`${IMPORTS}${code}\n${PING}`, { files });
    const { stdout, stderr, exitCode } = await golem(["call", "ping"], { cwd, env });
    expect([stdout, exitCode]).toEqual(["pong", 0]);
    expect(stderr).not.toMatch(/failed|not sent:/);
    expect(collected.spans()).toMatchObject([{ name: "execute_tool ping", attributes: { "golem.caller": "cli" } }]);
  });
});

test("a provider that is registered late gets the next call, and a stop sends it", async () => {
  const collected = collector();
  const tools = `export const tools = { ping: () => "pong", begin: () => { setUp({ isBatched: true }); } };`;
  const host = await hostFor();
  const { child } = await launch(host, collected.extension(IMPORTS + tools));
  for (const name of ["ping", "begin", "ping"]) await post(host, `/v1/tools/${name}`, {});
  child.kill("SIGTERM");
  await child;
  expect(collected.spans().map(({ name }) => name)).toEqual(["execute_tool ping"]);
});

test("no tracing code is loaded until a tracer provider is registered", async () => {
  const dist = join(ROOT, "dist");
  const tracing = readdirSync(dist).filter(
    (name) => name.endsWith(".js") && readFileSync(join(dist, name), "utf8").includes("gen_ai."),
  );
  expect(tracing).toHaveLength(1);
  const cwd = collector().extension(`import { tool } from "golem-agent-sdk";
if (process.env.TRACED) (await import("./otel.js")).setUp();
const inner = tool({ run: () => "pong" });
export const tools = { inner, ping: () => inner.call() };`);
  async function loaded(env) {
    // V8 names every script that ran.
    const folder = temporaryFolder();
    expect((await golem(["call", "ping"], { cwd, env: { ...env, NODE_V8_COVERAGE: folder } })).stdout).toBe("pong");
    const reports = readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")));
    const scripts = reports.flatMap(({ result }) => result.map(({ url }) => url));
    return [tracing[0], "@opentelemetry"].filter((part) => scripts.some((url) => url.includes(part)));
  }
  expect(await loaded({})).toEqual([]);
  expect(await loaded({ TRACED: "1" })).toEqual([tracing[0], "@opentelemetry"]);
});

test("an exporter that never answers holds up the end only so long", async () => {
  const cwd = collector().extension(`import { trace } from "@opentelemetry/api";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
const spanProcessors = [new BatchSpanProcessor({ export() {}, async shutdown() {} })];
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors }));
${PING}`);
  const { stdout, stderr, exitCode } = await golem(["call", "ping"], { cwd });
  expect([stdout, exitCode]).toEqual(["pong", 0]);
  expect(stderr).toContain("the last spans were not sent within 2 s");
});

describe("in a test's own process", () => {
  afterEach(() => {
    trace.disable();
    context.disable();
    propagation.disable();
  });

  function counter() {
    let count = 0;
    return toolset({ count: tool({ input: { type: "object" }, run: () => ++count }) });
  }

  test("calls are spans of whichever provider is registered", async () => {
    const tools = counter();
    for (const expected of [1, 2]) {
      const exporter = new InMemorySpanExporter();
      trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
      expect(await tools.call("count", {})).toBe(expected);
      expect(exporter.getFinishedSpans().map(({ name }) => name)).toEqual(["execute_tool count"]);
      trace.disable();
    }
  });

  const fail = () => {
    throw new Error("out of order");
  };
  test.each([
    ["sampler", { sampler: { shouldSample: fail } }],
    ["exporter", { spanProcessors: [new SimpleSpanProcessor({ export: fail })] }],
    ["processor, at the start,", { spanProcessors: [{ onStart: fail }] }],
    ["processor, at the end,", { spanProcessors: [{ onStart() {}, onEnd: fail }] }],
    ["context manager", {}, { active: () => undefined, with: fail, disable() {} }],
  ])("a %s that throws leaves the call to run once", async (_, config, manager = undefined) => {
    trace.setGlobalTracerProvider(new BasicTracerProvider(config));
    if (manager) context.setGlobalContextManager(manager);
    expect(await counter().call("count", {})).toBe(1);
  });
});
