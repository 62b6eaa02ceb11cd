import { formatWithOptions } from "node:util";
import { isUnexpected } from "../../core/call/failures.js";
import { currentActivity, originActivity } from "../../core/extension/activity.js";
import { pathOf } from "../../core/extension/call-path.js";
import type { CallInfo, Outcome, Progress } from "../../core/extension/events.js";
import type { Extension } from "../../core/extension/extension.js";
import { inspectAuthorsError, inspectThrown } from "../../core/extension/log.js";
import type { Secrets } from "../../core/extension/secrets/secrets.js";
import { jsonOf } from "../../core/protocol/digits.js";
import { encodeWithin } from "../../core/protocol/encode.js";
import { ToolError } from "../../core/protocol/errors.js";
import { HOST_BODY_BYTES, REPORTED_LINES, REPORTED_TEXT_LENGTH } from "../../core/protocol/limits.js";
import { shorten } from "../../core/util/text.js";
import { describeThrown } from "../../core/util/thrown.js";
import { describeRepair } from "../../start/call-log.js";
import type { CallNews, Ending, Failure, Report } from "./reports.js";

const PROGRESS_MS = 50;
const CONSOLE_LEVELS = { log: "info", info: "info", debug: "debug", warn: "warn", error: "error" } as const;

/** A job is given by its path. */
type Tell = (about: CallInfo | string, news: CallNews) => void;

/** Passes on what calls and jobs do. Each report leaves at once, since the next thing to happen may be a hang. */
export function reportWork(extension: Extension, send: (report: Report) => void): void {
  const { events, secrets } = extension;
  const tell: Tell = (about, news) =>
    send({
      ...news,
      call: typeof about === "string" ? about : pathOf(about),
      at: performance.timeOrigin + performance.now(),
    });
  /** The path of each run of a schedule, by its activity. */
  const runs = new WeakMap<object, string>();
  const within = (): string | undefined => runs.get(originActivity() ?? {});
  // Before the end is told, so that the last progress arrives first.
  reportProgress(extension, tell);
  reportLines(extension, tell);
  reportEnds(extension, tell);
  events
    .on("call-began", (call) =>
      tell(call, {
        event: "began",
        kind: "call",
        name: call.label,
        ...argumentsOf(secrets, call.args),
        within: within(),
      }),
    )
    .on("call-repaired", (call, made, count) => {
      const repairs = made.map((one) => ({
        isDropped: one.kind === "dropped",
        text: shortened(secrets.redact(describeRepair(call, one))),
      }));
      tell(call, { event: "repaired", repairs, count });
    })
    .on("call-permitted", (call, args, isApproved) =>
      tell(call, { event: "permitted", args: argumentsOf(secrets, args).args, isApproved }),
    )
    .on("call-waited", (call, waitedFor, milliseconds) => tell(call, { event: "waited", waitedFor, milliseconds }))
    .on("file-saved", (call, path, type) => tell(call, { event: "file", path, type }))
    .on("job-began", ({ kind, name, input, path }, ended) => {
      const given =
        kind === "sent" ? { kind: "call" as const, ...argumentsOf(secrets, input) } : { kind, args: String(input) };
      tell(path, { event: "began", name, ...given, within: within() });
      if (kind === "schedule") runs.set(originActivity() ?? {}, path);
      void endingOf(secrets, ended).then((ending) => tell(path, { event: "ended", ...ending }));
    })
    .on("event-stored", ({ text, data, key }) => {
      const call = originActivity()?.call;
      send({ event: "woke", text, data, key, within: call ? pathOf(call) : within() });
    });
}

/** A function that ignores its signal outlives its call, and so has an end of its own. */
function reportEnds({ events, secrets }: Extension, tell: Tell): void {
  const abandoned = new WeakMap<CallInfo, Promise<Ending | undefined>>();
  events
    .on("call-abandoned", (call, run, reason) => {
      const ending = run.then(
        (value) => ({ result: asJson(secrets, value) }),
        (thrown) => (isObedient(thrown, reason) ? undefined : { failure: failureOf(secrets, thrown) }),
      );
      // Middleware may have begun another attempt.
      abandoned.set(
        call,
        Promise.all([ending, abandoned.get(call)]).then(([latest]) => latest),
      );
    })
    .on("call-ended", (call, outcome) => {
      const later = abandoned.get(call);
      tell(call, { event: "ended", ...endOf(secrets, outcome), goesOn: later !== undefined });
      void later?.then((ending) => tell(call, { event: "stopped", ending }));
    });
}

/** Whether this is how a function ends that has followed its signal. */
function isObedient(thrown: unknown, reason: ToolError): boolean {
  const { name, kind, cause } = Object(thrown);
  return thrown === reason || cause === reason || name === "AbortError" || kind === "cancelled";
}

function endOf(secrets: Secrets, outcome: Outcome): Ending {
  if ("error" in outcome) return { failure: failureOf(secrets, outcome.error) };
  const { text, value } = outcome;
  return { result: text === undefined ? asJson(secrets, value) : shortened(secrets.redactData(text)) };
}

function endingOf(secrets: Secrets, work: Promise<unknown>): Promise<Ending> {
  return work.then(
    (value) =>
      value === undefined ? {} : endOf(secrets, { value, text: typeof value === "string" ? value : undefined }),
    (thrown) => ({ failure: failureOf(secrets, thrown) }),
  );
}

function failureOf(secrets: Secrets, thrown: unknown): Failure {
  const safe = (text: string): string => shortened(secrets.redact(text));
  const error = thrown instanceof ToolError ? thrown : undefined;
  const stack = error && isUnexpected(error) ? inspectThrown(error.cause) : inspectAuthorsError(thrown);
  return {
    kind: error?.kind ?? "failed",
    message: safe(error?.message ?? describeThrown(thrown)),
    stack: stack && safe(stack),
  };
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
      tell(call, {
        event: "log",
        level: "info",
        text: `Its lines after the first ${REPORTED_LINES} are only in the extension's output.`,
      });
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

function argumentsOf(secrets: Secrets, args: unknown = {}): { args: string; isCut?: boolean } {
  try {
    const { json, isCut } = encodeWithin(args ?? {}, HOST_BODY_BYTES);
    if (!isCut) return { args: jsonOf(json) ?? "{}" };
  } catch {
    // `asJson` has words for this.
  }
  return { args: asJson(secrets, args), isCut: true };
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
