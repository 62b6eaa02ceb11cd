import type { CallInfo, Carrier } from "../../core/extension/events.js";

/** What is sent to continue a trace. */
export type TraceFields = Record<string, string>;

const FIELD_NAME = /^[\w.-]+$/;
/** The most that W3C baggage may hold. Node refuses a request whose headers come to twice as much. */
const FIELD_VALUE = /^[ -~]{1,8192}$/;
/** The version, the trace's id, the parent's id, the flags, and what a later version may add. */
export const TRACEPARENT = /^(?!ff)([\da-f]{2})-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})(-.{0,200})?$/;

export function fieldIn(carrier: Carrier, key: string): string | undefined {
  const value = carrier[key];
  if (typeof value !== "string") return undefined;
  // An instrumented HTTP client adds its own header after ours, and Node joins the two.
  return key === "traceparent" ? value.slice(value.lastIndexOf(",") + 1).trim() : value;
}

/** Leaves out what would make a request fail as a header. */
export function sendable(fields: Carrier): TraceFields {
  return Object.fromEntries(
    Object.entries(fields).filter(
      (field): field is [string, string] =>
        FIELD_NAME.test(field[0]) && typeof field[1] === "string" && FIELD_VALUE.test(field[1]),
    ),
  );
}

/** W3C Trace Context, as it came. An extension that has no tracing passes it on, so that the trace does not break. */
export function forwardedBy(call: CallInfo | undefined): TraceFields {
  if (call?.parent) return forwardedBy(call.parent);
  const carrier = call?.carrier ?? {};
  const traceparent = fieldIn(carrier, "traceparent") ?? "";
  return TRACEPARENT.test(traceparent) ? sendable({ traceparent, tracestate: carrier.tracestate }) : {};
}
