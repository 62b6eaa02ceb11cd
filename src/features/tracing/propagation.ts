import type { Context, TextMapGetter, TextMapPropagator, TextMapSetter } from "@opentelemetry/api";
import type { Carrier } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import { api, safely } from "./api.js";
import { fieldIn, sendable, TRACEPARENT, type TraceFields } from "./carrier.js";
import { activeContext, spanContextOf, withSpan } from "./context.js";

const TRACESTATE = Symbol.for("golem-agent-sdk.tracestate");

const GETTER: TextMapGetter<Carrier> = { keys: Object.keys, get: fieldIn };

const SETTER: TextMapSetter<TraceFields> = {
  set(fields, key, value) {
    fields[key] = value;
  },
};

type Propagator = Pick<TextMapPropagator, "inject" | "extract">;

/** For an author who has registered a tracer provider alone. */
const W3C: Propagator = {
  inject(context, fields) {
    const span = spanContextOf(context);
    if (!span) return;
    fields.traceparent = `00-${span.traceId}-${span.spanId}-0${span.traceFlags & 1}`;
    fields.tracestate = span.traceState?.serialize() || context.getValue(TRACESTATE);
  },
  extract(context, carrier) {
    const [, version, traceId, spanId, flags = "", more] =
      TRACEPARENT.exec(fieldIn(carrier, "traceparent") ?? "") ?? [];
    if (!traceId || !spanId || (version === "00" && more)) return context;
    const parent = { traceId, spanId, traceFlags: Number.parseInt(flags, 16), isRemote: true };
    const continued = withSpan(context, { spanContext: () => parent });
    return spanContextOf(continued) ? continued.setValue(TRACESTATE, carrier.tracestate) : context;
  },
};

function propagator(): Propagator | undefined {
  return api().propagation ?? (process.env.OTEL_PROPAGATORS?.trim().toLowerCase() === "none" ? undefined : W3C);
}

/** The context, with the span that the request names in place of its own. */
export function extract(extension: Extension, context: Context, carrier: Carrier): Context {
  return safely(extension, () => propagator()?.extract(context, carrier, GETTER)) ?? context;
}

/** The context for work that a request asked for. A span that is already open in the request's trace comes between. */
export function continuing(extension: Extension, carrier: Carrier | undefined): Context {
  const active = activeContext();
  const named = carrier ? extract(extension, active, carrier) : active;
  return spanContextOf(active) && spanContextOf(active)?.traceId === spanContextOf(named)?.traceId ? active : named;
}

/** What makes the receiver of a request a child of the active span. */
export async function traceFields(extension: Extension): Promise<TraceFields> {
  const fields: TraceFields = {};
  safely(extension, () => propagator()?.inject(activeContext(), fields, SETTER));
  return sendable(fields);
}
