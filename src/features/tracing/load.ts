import { log } from "../../core/extension/log.js";
import { registered } from "./global.js";

type Tracing = typeof import("./tracing.js");

let loaded: Tracing | undefined;
let loading: Promise<unknown> | undefined;

/** It is asked at each call, since a tracer provider may be registered at any time. */
export function isTracing(): boolean {
  return registered()?.trace !== undefined;
}

/** Runs `traced` if the author has set up OpenTelemetry, and else `plain`. Only the first use has to wait. */
export function withTracing<Value>(
  traced: (tracing: Tracing) => Promise<Value>,
  plain: () => Promise<Value>,
): Promise<Value> {
  if (!isTracing()) return plain();
  if (loaded) return traced(loaded);
  loading ??= import("./tracing.js").then(
    (tracing) => (loaded = tracing),
    (error) => log.warn("tracing did not load", error),
  );
  return loading.then(() => (loaded ? traced(loaded) : plain()));
}
