import type { CallInfo } from "../../core/extension/events.js";
import type { CallWrapper, Extension } from "../../core/extension/extension.js";
import { registered } from "./api.js";
import type { TraceFields } from "./carrier.js";
import { forwardedBy } from "./carrier.js";

type Tracing = typeof import("./tracing.js");

let loaded: Tracing | undefined;
let loading: Promise<unknown> | undefined;

/** Asked at each call, since a tracer provider may be registered at any time. */
function isTracing(): boolean {
  return registered()?.trace !== undefined;
}

/** Runs `traced` if the author has set up OpenTelemetry, and else `plain`. Only the first use has to wait. */
export function withTracing<Value>(
  { log }: Extension,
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

/** Gives each call a span. A subscriber to events could not make the span the active one while the steps run. */
export function tracedCalls(extension: Extension): CallWrapper {
  return (call, steps) => withTracing(extension, ({ traceCall }) => traceCall(extension, call, steps), steps);
}

/** What to send with a request that `call` makes, so that the receiver continues the trace. */
export function outgoingFields(extension: Extension, call: CallInfo | undefined): Promise<TraceFields> {
  return withTracing(
    extension,
    ({ traceFields }) => traceFields(extension),
    async () => forwardedBy(call),
  );
}
