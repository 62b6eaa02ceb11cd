import { context, trace } from "@opentelemetry/api";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { tool, toolset } from "golem-agent-sdk";
import { afterEach, describe, expect, test } from "vitest";
import { hostHere } from "../../support/in-process.js";
import { eventually, post } from "../../support/running.js";
import { collector, PARENT_ID, stopTracing } from "../../support/tracing.js";

const IMPORTS = `import { onStart, onStop } from "golem-agent-sdk";\nimport { setUp } from "./otel.js";\n`;
const PING = `export const tools = { ping: () => "pong" };`;

afterEach(stopTracing);

test.each([
  ["as a module loads", "setUp({ isBatched: true });"],
  ["in a start hook", "onStart(() => { setUp({ isBatched: true }); });"],
  ["with a stop hook", "const provider = setUp({ isBatched: true }); onStop(() => provider.shutdown());"],
])("a stop sends the span that waits in a batch, when tracing is set up %s", async (_, code) => {
  const collected = collector();
  const host = await hostHere(collected.extension(`${IMPORTS}${code}\n${PING}`));
  expect(await host.callAsModel("ping")).toBe("pong");
  await host.close();
  expect(host.output()).not.toMatch(/failed|not sent:/);
  expect(collected.spans()).toMatchObject([{ name: "execute_tool ping" }]);
});

test("a provider that is registered late gets the next call, and a stop sends it", async () => {
  const collected = collector();
  const tools = `export const tools = { ping: () => "pong", begin: () => { setUp({ isBatched: true }); } };`;
  const host = await hostHere(collected.extension(IMPORTS + tools));
  for (const name of ["ping", "begin", "ping"]) await post(host, `/v1/tools/${name}`, {});
  await host.close();
  expect(collected.spans().map(({ name }) => name)).toEqual(["execute_tool ping"]);
});

test.each(["nonsense", `00-${"0".repeat(32)}-${PARENT_ID}-01`, `ff-${"1".repeat(32)}-${PARENT_ID}-01`])(
  "with a tracer provider alone, the traceparent %s starts a trace",
  async (traceparent) => {
    const collected = collector();
    const host = await hostHere(collected.extension(`${IMPORTS}setUp({ isBare: true });\n${PING}`));
    expect(await post(host, "/v1/tools/ping", {}, { headers: { traceparent } })).toMatchObject({ status: 200 });
    await eventually(() =>
      expect(collected.spans().map(({ name, parentId }) => [name, parentId])).toEqual([
        ["execute_tool ping", undefined],
      ]),
    );
  },
);

describe("with no extension", () => {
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
