import type { ContextManager, TextMapPropagator, TracerProvider } from "@opentelemetry/api";
import type { Extension } from "../../core/extension/extension.js";
import { describeThrown } from "../../core/util/thrown.js";

/** Every copy of `@opentelemetry/api` 1.x keeps what was registered here. So we need no copy, and no matching version. */
const API: unique symbol = Symbol.for("opentelemetry.js.api.1");

/** What the author has registered with OpenTelemetry, if anything. */
export function registered(): { trace?: unknown } | undefined {
  return (globalThis as { [API]?: object })[API];
}

interface Provider extends TracerProvider {
  /** The API registers a proxy, and the SDK's provider is behind it. */
  getDelegate?(): Provider;
  forceFlush?(): Promise<void>;
}

interface Api {
  trace?: Provider;
  context?: ContextManager;
  propagation?: TextMapPropagator;
}

export function api(): Api {
  return (registered() ?? {}) as Api;
}

let hasWarned = false;

/** A fault in the author's sampler, exporter or propagator is no reason to fail a call. */
export function safely<Value>({ log }: Extension, work: () => Value): Value | undefined {
  try {
    return work();
  } catch (error) {
    log[hasWarned ? "debug" : "warn"](`tracing failed, and the call goes on: ${describeThrown(error)}`);
    hasWarned = true;
    return undefined;
  }
}
