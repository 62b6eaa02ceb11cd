import { AsyncLocalStorage } from "node:async_hooks";
import type { Context, Span, SpanContext } from "@opentelemetry/api";
import type { Extension } from "../../core/extension/extension.js";
import { api, safely } from "./api.js";

/** Under this key, every copy of the API looks for a context's span. */
const SPAN = Symbol.for("OpenTelemetry Context Key SPAN");

const SLOT: unique symbol = Symbol.for("golem-agent-sdk.trace-context");
const slots = globalThis as { [SLOT]?: AsyncLocalStorage<Context> };
slots[SLOT] ??= new AsyncLocalStorage();
/** Keeps our own spans nested where no context manager is registered. All copies of this package share it. */
const ownContext = slots[SLOT];

const ROOT = contextOf(new Map());

function contextOf(values: ReadonlyMap<symbol, unknown>): Context {
  return {
    getValue: (key) => values.get(key),
    setValue: (key, value) => contextOf(new Map(values).set(key, value)),
    deleteValue: (key) => contextOf(new Map(values).set(key, undefined)),
  };
}

export function activeContext(): Context {
  return api().context?.active() ?? ownContext.getStore() ?? ROOT;
}

/** Runs `work` exactly once, whatever the context manager does. */
export function runIn<Value>(extension: Extension, context: Context, work: () => Promise<Value>): Promise<Value> {
  const manager = api().context;
  if (!manager) return ownContext.run(context, work);
  let result: Promise<Value> | undefined;
  const start = async (): Promise<Value> => work();
  safely(extension, () =>
    manager.with(context, () => {
      result ??= start();
    }),
  );
  result ??= start();
  return result;
}

export function withSpan(context: Context, span: Pick<Span, "spanContext">): Context {
  return context.setValue(SPAN, span);
}

/** Nothing for the span of a tracer that is switched off, whose ids are all zeros. */
export function spanContextOf(context: Context): SpanContext | undefined {
  const found = (context.getValue(SPAN) as Span | undefined)?.spanContext();
  return found && /[^0]/.test(found.traceId) && /[^0]/.test(found.spanId) ? found : undefined;
}
