import { formatWithOptions } from "node:util";
import { isUnexpected } from "../core/call/failures.js";
import { pathOf } from "../core/extension/call-path.js";
import type { CallInfo, Outcome, Progress } from "../core/extension/events.js";
import { redact, redactData, runningExtension } from "../core/extension/extension.js";
import { inspectThrown } from "../core/extension/log.js";
import { encodeWithin } from "../core/protocol/encode.js";
import { REPORTED_LINES, REPORTED_TEXT_LENGTH } from "../core/protocol/limits.js";
import type { CallNews, Report } from "../core/protocol/reports.js";
import { shorten } from "../core/util/text.js";
import { describeRepair } from "./call-log.js";

const PROGRESS_MS = 50;
const CONSOLE_LEVELS = { log: "info", info: "info", debug: "debug", warn: "warn", error: "error" } as const;

type Tell = (call: CallInfo, news: CallNews) => void;

/** Passes on the events that the inspector shows. Each leaves at once, since the next thing to happen may be a hang. */
export function reportEvents(send: (report: Report) => void): void {
  const tell: Tell = (call, news) =>
    send({ ...news, call: pathOf(call), at: performance.timeOrigin + performance.now() });
  // Before the end is told, so that the last progress arrives first.
  reportProgress(tell);
  reportLines(tell);
  runningExtension.events
    .on("call-began", (call) =>
      tell(call, { event: "began", name: call.label, args: asJson(call.args ?? {}), origin: call.caller.origin }),
    )
    .on("call-repaired", (call, made, count) => {
      const repairs = made.map((one) => ({ isDropped: one.kind === "dropped", text: safe(describeRepair(call, one)) }));
      tell(call, { event: "repaired", repairs, count });
    })
    .on("call-permitted", (call, args, isApproved) =>
      tell(call, { event: "permitted", args: asJson(args), isApproved }),
    )
    .on("call-waited", (call, waitedFor, milliseconds) => tell(call, { event: "waited", waitedFor, milliseconds }))
    .on("file-saved", (call, path, type) => tell(call, { event: "file", path, type }))
    .on("call-ended", (call, outcome) => tell(call, endOf(outcome)))
    .on("tool-warning", (tool, text) => send({ event: "tool-warning", tool, text: safe(text) }))
    .on("fatal", (reason) => send({ event: "fatal", reason: safe(reason) }));
}

function endOf(outcome: Outcome): CallNews {
  if (!("error" in outcome))
    return {
      event: "ended",
      result: outcome.text === undefined ? asJson(outcome.value) : safe(outcome.text, redactData),
    };
  const { error } = outcome;
  const stack = isUnexpected(error) ? safe(inspectThrown(error.cause)) : undefined;
  return { event: "ended", failure: { kind: error.kind, message: safe(error.message), stack } };
}

/** A tool may report a million steps, of which the eye takes twenty a second, and the last. */
function reportProgress(tell: Tell): void {
  const pauses = new Map<CallInfo, { timer: NodeJS.Timeout; held?: Progress }>();
  function release(call: CallInfo): void {
    const { timer, held } = pauses.get(call) ?? {};
    clearTimeout(timer);
    pauses.delete(call);
    if (held) tell(call, { event: "progress", ...held });
  }
  runningExtension.events.on("call-ended", release).on("progress", (call, progress) => {
    const pause = pauses.get(call);
    if (pause) pause.held = progress;
    else {
      pauses.set(call, { timer: setTimeout(release, PROGRESS_MS, call).unref() });
      tell(call, { event: "progress", ...progress });
    }
  });
}

/** What a call's own code logs, with `log` or with `console`. */
function reportLines(tell: Tell): void {
  const counts = new WeakMap<CallInfo, number>();
  function report(call: CallInfo, level: string, text: () => string): void {
    const count = (counts.get(call) ?? 0) + 1;
    counts.set(call, count);
    if (count <= REPORTED_LINES) tell(call, { event: "log", level, text: safe(text()) });
    else if (count === REPORTED_LINES + 1)
      tell(call, { event: "log", level: "info", text: "Its later lines are only in the extension's output." });
  }
  runningExtension.events.on("log", ({ call, level, text, isAboutCall }) => {
    if (call && !isAboutCall) report(call, level, () => text);
  });
  for (const [method, level] of Object.entries(CONSOLE_LEVELS) as [keyof typeof CONSOLE_LEVELS, string][]) {
    const print = console[method];
    console[method] = (...values: unknown[]): void => {
      print(...values);
      const call = runningExtension.activities.current?.call;
      // A string that was shortened could end halfway through a secret, which would then go unrecognised.
      if (call) report(call, level, () => formatWithOptions({ maxStringLength: null }, ...values));
    };
  }
}

function asJson(value: unknown): string {
  try {
    const { json, isCut } = encodeWithin(value, REPORTED_TEXT_LENGTH);
    const text = safe(JSON.stringify(json) ?? "undefined", redactData);
    return isCut && !text.endsWith("…") ? `${text}…` : text;
  } catch {
    // Being watched must not fail a call.
    return "[a value that cannot be shown]";
  }
}

function safe(text: string, hide = redact): string {
  return shorten(hide(text), REPORTED_TEXT_LENGTH);
}
