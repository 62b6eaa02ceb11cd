import { formatWithOptions } from "node:util";
import { isUnexpected } from "../../core/call/failures.js";
import { currentActivity } from "../../core/extension/activity.js";
import { pathOf } from "../../core/extension/call-path.js";
import type { CallInfo, Outcome, Progress } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import { inspectThrown } from "../../core/extension/log.js";
import type { Secrets } from "../../core/extension/secrets/secrets.js";
import { jsonOf } from "../../core/protocol/digits.js";
import { encodeWithin } from "../../core/protocol/encode.js";
import { REPORTED_LINES, REPORTED_TEXT_LENGTH } from "../../core/protocol/limits.js";
import type { CallNews, Report } from "../../core/protocol/reports.js";
import { shorten } from "../../core/util/text.js";
import { describeRepair } from "../../start/call-log.js";

const PROGRESS_MS = 50;
const CONSOLE_LEVELS = { log: "info", info: "info", debug: "debug", warn: "warn", error: "error" } as const;

type Tell = (call: CallInfo, news: CallNews) => void;

/** Passes on the events that the inspector shows. Each leaves at once, since the next thing to happen may be a hang. */
export function reportEvents(extension: Extension, send: (report: Report) => void): void {
  const { events, secrets } = extension;
  const safe = (text: string): string => shortened(secrets.redact(text));
  const tell: Tell = (call, news) =>
    send({ ...news, call: pathOf(call), at: performance.timeOrigin + performance.now() });
  // Before the end is told, so that the last progress arrives first.
  reportProgress(extension, tell);
  reportLines(extension, tell);
  events
    .on("call-began", (call) =>
      tell(call, {
        event: "began",
        name: call.label,
        args: asJson(secrets, call.args ?? {}),
        origin: call.caller.origin,
      }),
    )
    .on("call-repaired", (call, made, count) => {
      const repairs = made.map((one) => ({ isDropped: one.kind === "dropped", text: safe(describeRepair(call, one)) }));
      tell(call, { event: "repaired", repairs, count });
    })
    .on("call-permitted", (call, args, isApproved) =>
      tell(call, { event: "permitted", args: asJson(secrets, args), isApproved }),
    )
    .on("call-waited", (call, waitedFor, milliseconds) => tell(call, { event: "waited", waitedFor, milliseconds }))
    .on("file-saved", (call, path, type) => tell(call, { event: "file", path, type }))
    .on("call-ended", (call, outcome) => tell(call, endOf(secrets, outcome)))
    .on("tool-warning", (tool, text) => send({ event: "tool-warning", tool, text: safe(text) }));
}

function endOf(secrets: Secrets, outcome: Outcome): CallNews {
  const safe = (text: string): string => shortened(secrets.redact(text));
  if (!("error" in outcome))
    return {
      event: "ended",
      result: outcome.text === undefined ? asJson(secrets, outcome.value) : shortened(secrets.redactData(outcome.text)),
    };
  const { error } = outcome;
  const stack = isUnexpected(error) ? safe(inspectThrown(error.cause)) : undefined;
  return { event: "ended", failure: { kind: error.kind, message: safe(error.message), stack } };
}

/** A tool may report a million steps, of which the eye takes twenty a second, and the last. */
function reportProgress({ events }: Extension, tell: Tell): void {
  const pauses = new Map<CallInfo, { timer: NodeJS.Timeout; held?: Progress }>();
  function sendHeld(call: CallInfo): void {
    const { timer, held } = pauses.get(call) ?? {};
    clearTimeout(timer);
    pauses.delete(call);
    if (held) tell(call, { event: "progress", ...held });
  }
  events.on("call-ended", sendHeld).on("progress", (call, progress) => {
    const pause = pauses.get(call);
    if (pause) pause.held = progress;
    else {
      pauses.set(call, { timer: setTimeout(sendHeld, PROGRESS_MS, call).unref() });
      tell(call, { event: "progress", ...progress });
    }
  });
}

/** What a call's own code logs, with `log` or with `console`. */
function reportLines({ events, secrets }: Extension, tell: Tell): void {
  const counts = new WeakMap<CallInfo, number>();
  function report(call: CallInfo, level: string, text: () => string): void {
    const count = (counts.get(call) ?? 0) + 1;
    counts.set(call, count);
    if (count <= REPORTED_LINES) tell(call, { event: "log", level, text: shortened(secrets.redact(text())) });
    else if (count === REPORTED_LINES + 1)
      tell(call, { event: "log", level: "info", text: "Its later lines are only in the extension's output." });
  }
  events.on("log", ({ call, level, text, isAboutCall }) => {
    if (call && !isAboutCall) report(call, level, () => text);
  });
  for (const [method, level] of Object.entries(CONSOLE_LEVELS) as [keyof typeof CONSOLE_LEVELS, string][]) {
    const print = console[method];
    console[method] = (...values: unknown[]): void => {
      print(...values);
      const call = currentActivity()?.call;
      // A string that was shortened could end halfway through a secret, which would then go unrecognised.
      if (call) report(call, level, () => formatWithOptions({ maxStringLength: null }, ...values));
    };
  }
}

function asJson(secrets: Secrets, value: unknown): string {
  try {
    const { json, isCut } = encodeWithin(value, REPORTED_TEXT_LENGTH);
    const text = shortened(secrets.redactData(jsonOf(json) ?? "undefined"));
    return isCut && !text.endsWith("…") ? `${text}…` : text;
  } catch {
    // Being watched must not fail a call.
    return "[a value that cannot be shown]";
  }
}

function shortened(text: string): string {
  return shorten(text, REPORTED_TEXT_LENGTH);
}
