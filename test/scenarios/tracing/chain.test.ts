import { expect, test } from "vitest";
import { hostFor, post } from "../../support/running.js";
import { collector, newTrace, PARENT_ID } from "../../support/tracing.js";

// What OpenTelemetry has registered is the whole process's, so extensions that are set up differently need their own.

const FIRST = `import { remoteTool } from "golem-agent-sdk";
import { setUp } from "./otel.js";
setUp();
export const tools = { echo: (text: string) => ({ text }), far: () => remoteTool("middle").call() };`;

const MIDDLE = `import { remoteTool } from "golem-agent-sdk";
export const tools = { middle: async () => (await remoteTool("last").start({}, { stdin: "x" }).collect()).result };`;

/** It has a tracer provider alone: no context manager, and no propagator. */
const LAST = `import { remoteTool, tool, type ToolContext } from "golem-agent-sdk";
import { setUp } from "./otel.js";
setUp({ isBare: true });
const leaf = tool({ run: () => remoteTool("echo").call({ text: "back" }) });
export const tools = { leaf, last: tool({ streams: { stdin: true, stdout: true }, run: async () => { await null; return leaf.call(); } }) };`;

test("a trace continues through an extension with no tracing, streams, and one with a tracer provider alone", async () => {
  const collected = collector();
  const host = await hostFor(
    collected.extension(FIRST, { golem: { uses: ["middle"] } }),
    collected.extension(MIDDLE, { name: "middle", golem: { uses: ["last"] } }),
    collected.extension(LAST, { name: "last", golem: { uses: ["echo"] } }),
  );
  const url = host.registrations().find(({ name }) => name === "sample").callback_url;
  const trace = newTrace();
  await post(host, "/v1/tools/far", {}, { url, headers: { traceparent: trace.traceparent, tracestate: "acme=1" } });
  const spans = await collected.trace(trace, 4);
  const chain = ["far", "last", "leaf", "echo"].map((name) => spans[`execute_tool ${name}`]);
  expect(chain.map(({ parentId }) => parentId)).toEqual([PARENT_ID, ...chain.slice(0, -1).map(({ spanId }) => spanId)]);
  expect(chain[3].traceState).toBe("acme=1");
});
