import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { context, propagation, trace } from "@opentelemetry/api";
import { expect } from "vitest";
import { extension, temporaryFolder, withPackages } from "./project.js";
import { eventually } from "./running.js";

export const CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
export const PARENT_ID = "00f067aa0ba902b7";

let count = 0;

/** A trace that no other request is in. */
export function newTrace() {
  const traceId = String(++count).padStart(32, "a");
  return { traceId, traceparent: `00-${traceId}-${PARENT_ID}-01` };
}

const setUpSource = (file) => `import { appendFileSync } from "node:fs";
import { context, propagation, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { BasicTracerProvider, BatchSpanProcessor, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";

const exporter = {
  export(spans, done) {
    const lines = spans.map((span) => {
      const { name, kind, attributes, status, events } = span;
      const { traceId, spanId, traceState } = span.spanContext();
      const ids = { traceId, spanId, parentId: span.parentSpanContext?.spanId, traceState: traceState?.serialize() };
      return JSON.stringify({ name, kind, attributes, status, events, ...ids }) + "\\n";
    });
    // As over a network, nothing has arrived when this returns.
    setTimeout(() => (appendFileSync(${JSON.stringify(file)}, lines.join("")), done({ code: 0 })), 5);
  },
  shutdown: async () => {},
};

export function setUp({ isBare = false, isBatched = false } = {}) {
  const processor = isBatched ? new BatchSpanProcessor(exporter, { scheduledDelayMillis: 600_000 }) : new SimpleSpanProcessor(exporter);
  const provider = new BasicTracerProvider({ spanProcessors: [processor] });
  trace.setGlobalTracerProvider(provider);
  if (isBare) return provider;
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  propagation.setGlobalPropagator(new W3CTraceContextPropagator());
  return provider;
}`;

/** Undoes what a `setUp` in this process has registered. */
export function stopTracing() {
  for (const api of [trace, context, propagation]) api.disable();
}

/** Makes extensions whose `./otel.js` has a `setUp`, and reads the spans that they all export. */
export function collector() {
  const file = join(temporaryFolder(), "spans.jsonl");
  const lines = () => (existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : []);
  const spans = () => lines().map((line) => JSON.parse(line));
  return {
    spans,
    extension: (source, { files = {}, ...options } = {}) =>
      withPackages(extension(source, { ...options, files: { "otel.js": setUpSource(file), ...files } }), [
        "@opentelemetry",
      ]),
    /** The spans of a trace by their names, once there are that many. */
    trace: ({ traceId }, length = 1) =>
      eventually(() => {
        const found = spans().filter((span) => span.traceId === traceId);
        expect(found).toHaveLength(length);
        return Object.fromEntries(found.map((span) => [span.name, span]));
      }),
  };
}
