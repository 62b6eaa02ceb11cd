import type { CallInfo, Outcome } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import { shownText, shownValue } from "./content.js";
import { continuing } from "./propagation.js";
import { KIND, OpenSpan } from "./span.js";

const DESCRIPTION_LENGTH = 1024;

/** What a span needs of a call, beside what every subscriber knows. */
interface TracedCall extends CallInfo {
  readonly tools: { has?(name: string): boolean };
  readonly tool: { name: string; description?: string | { readonly last: string } } | undefined;
}

interface CallSpan {
  span: OpenSpan;
  /** How an MCP server said that the call failed. */
  errorType?: string;
}

export const callSpans = new WeakMap<CallInfo, CallSpan>();

const followed = new WeakSet<Extension>();

function follow(extension: Extension): void {
  followed.add(extension);
  extension.events
    .on("call-waited", (call, what, milliseconds) =>
      callSpans
        .get(call)
        ?.span.record((span) =>
          span.addEvent("golem.waited", { "golem.wait.for": what, "golem.wait.ms": milliseconds }),
        ),
    )
    .on("call-repaired", (call, repairs, count) =>
      // The repairs' paths are left out, since a key that was dropped is any text that the caller sent.
      callSpans.get(call)?.span.record((span) => {
        const kinds = [...new Set(repairs.map(({ kind }) => kind))];
        span.addEvent("golem.repaired", { "golem.repair.count": count, "golem.repair.kinds": kinds });
      }),
    )
    .on("call-ended", (call, outcome) => end(call as TracedCall, outcome));
}

/** Runs a call's steps within its span. The span ends with the `call-ended` event. */
export function traceCall<Value>(extension: Extension, info: CallInfo, steps: () => Promise<Value>): Promise<Value> {
  const call = info as TracedCall;
  if (!followed.has(extension)) follow(extension);
  // The name of an unknown tool is any text that a caller sent, so it counts as content.
  const name = call.tools.has?.(call.name) === false ? undefined : call.name;
  const span = OpenSpan.start(extension, () => ({
    name: name ? `execute_tool ${name}` : "execute_tool",
    kind: KIND.internal,
    parent: continuing(extension, call.carrier),
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name ?? "_OTHER",
      "gen_ai.tool.type": "function",
      "golem.caller": call.caller.origin,
      ...(extension.manifest.name && { "golem.extension": extension.manifest.name }),
    },
  }));
  if (!span) return steps();
  callSpans.set(call, { span });
  // Before the tool runs, since it may change its arguments in place.
  span.recordContent((open) =>
    open.setAttributes({
      "gen_ai.tool.name": name ?? call.label,
      "gen_ai.tool.call.arguments": shownValue(extension, call.args ?? {}),
    }),
  );
  return span.around(steps);
}

function end(call: TracedCall, outcome: Outcome): void {
  const { span, errorType } = callSpans.get(call) ?? {};
  if (!span) return;
  callSpans.delete(call);
  const { description } = call.tool ?? {};
  const text = typeof description === "string" ? description : description?.last;
  if (text)
    span.record((open) =>
      open.setAttribute("gen_ai.tool.description", shownText(span.extension, text, DESCRIPTION_LENGTH)),
    );
  if ("error" in outcome) span.fail(outcome.error, errorType);
  else
    span.recordContent((open) =>
      open.setAttributes({ "gen_ai.tool.call.result": shownValue(span.extension, outcome.text ?? outcome.value) }),
    );
  span.end();
}
