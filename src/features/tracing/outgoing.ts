import { type Carrying, forwardedBy, type TraceFields } from "./carrier.js";
import { withTracing } from "./load.js";

/** What to send with a request that `call` makes, so that the receiver continues the trace. */
export function outgoingFields(call: Carrying | undefined): Promise<TraceFields> {
  return withTracing(
    ({ traceFields }) => traceFields(),
    async () => forwardedBy(call),
  );
}
