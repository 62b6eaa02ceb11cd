import { isUnexpected } from "../core/call/failures.js";
import type { CallInfo, Outcome, Progress, Repair } from "../core/extension/events.js";
import type { Extension } from "../core/extension/extension.js";
import type { Logger } from "../core/extension/log.js";
import type { ToolErrorKind } from "../core/protocol/errors.js";
import { formatPath } from "../core/schema/explain.js";
import { propertiesOf } from "../core/schema/walk.js";
import { now } from "../core/util/clock.js";
import { didYouMean } from "../core/util/nearest.js";

const DROPPED_SHOWN = 10;
const PROGRESS_MS = 1000;

const VERDICTS: Partial<Record<ToolErrorKind, string>> = {
  invalid_input: "refused",
  constraint: "refused",
  not_found: "refused",
  denied: "denied",
  cancelled: "cancelled",
};

const QUOTING_ARGUMENTS: ToolErrorKind[] = ["invalid_input", "constraint", "denied"];

const REPAIRS: Record<Exclude<Repair["kind"], "dropped" | "renamed">, string> = {
  unwrapped: "came around the arguments, and was unwrapped",
  parsed: "came as text, and was read as JSON",
  omitted: "came as null, and was left out",
  emptied: "came as empty text, and was left out",
  listed: "came as one value, and was put in a list",
  respelled: "came in another spelling, and was corrected",
  unlisted: "is not in the API's document, and was sent as it came",
};

/** Puts in the log what happens to calls. */
export function logCalls(extension: Extension): void {
  const { events, log } = extension;
  events
    .on("call-repaired", (call, repairs, count) => logRepairs(log, call, repairs, count))
    .on("call-ended", (call, outcome) => logFailure(extension, call, outcome))
    .on("progress", (call, progress) => logProgress(extension, call, progress));
  if (!log.takes("debug")) return;
  events
    .on("call-began", (call) => log.about(call, "debug", `called by ${call.parent?.label ?? call.caller.origin}`))
    .on("call-waited", (call, what, time) => log.about(call, "debug", `waited ${Math.round(time)} ms for the ${what}`))
    .on("call-ended", (call) => log.about(call, "debug", `ended after ${Math.round(now() - call.startedAt)} ms`))
    .on("provider-request", ({ method, milliseconds }) => log.debug(`${method} took ${Math.round(milliseconds)} ms`));
}

const progressLoggedAt = new WeakMap<CallInfo, number>();

/** Progress is for somebody who is watching, so a log that is kept gets it only at the debug level. */
function logProgress({ log, installed }: Extension, call: CallInfo, { done, total, message }: Progress): void {
  if (done !== total && now() - (progressLoggedAt.get(call) ?? -Infinity) < PROGRESS_MS) return;
  progressLoggedAt.set(call, now());
  const count = total === undefined ? done : `${done}/${total}`;
  log.about(call, installed ? "debug" : "info", `progress ${count}${message ? `: ${message}` : ""}`);
}

function logFailure({ log, installed }: Extension, call: CallInfo, outcome: Outcome): void {
  if (!("error" in outcome) || isUnexpected(outcome.error)) return;
  // `golem call` prints its own call's failure as its answer.
  if (call.caller.origin === "cli" && !call.parent) return;
  const { kind, name, message } = outcome.error;
  // A tool's own message is written for the model, and often quotes the user's data.
  const isToolsOwn = kind === "failed" || kind === "declared";
  // A refusal quotes the arguments, which a file would keep.
  const isWithheld = (isToolsOwn || (installed && QUOTING_ARGUMENTS.includes(kind))) && !log.takes("debug");
  // The output of a program that timed out, which follows the first line, may hold the user's data too.
  const shown = kind === "timeout" ? message.split("\n", 1)[0] : message;
  const text = isWithheld
    ? `failed with ${isToolsOwn ? name : kind}. GOLEM_LOG=debug shows its message.`
    : `${VERDICTS[kind] ?? "failed"}: ${shown}`;
  log.about(call, kind === "cancelled" ? "info" : "warn", text);
}

function logRepairs(log: Logger, call: CallInfo, repairs: Repair[], count: number): void {
  const dropped = repairs.filter(({ kind }) => kind === "dropped").slice(0, DROPPED_SHOWN);
  for (const repair of dropped) log.about(call, "warn", describeRepair(call, repair));
  if (dropped.length === DROPPED_SHOWN && count > DROPPED_SHOWN)
    log.about(call, "warn", `${count - DROPPED_SHOWN} more arguments were dropped or repaired.`);
  for (const repair of repairs) if (repair.kind !== "dropped") log.about(call, "debug", describeRepair(call, repair));
}

export function describeRepair(call: CallInfo, { kind, path, from, within = {} }: Repair): string {
  if (kind === "renamed") return `${formatPath(path)} came as ${JSON.stringify(from)}, and was renamed`;
  if (kind !== "dropped") return `${formatPath(path)} ${REPAIRS[kind]}`;
  const hint = didYouMean(String(path.at(-1)), Object.keys(propertiesOf(within)));
  return `${call.name} has no argument ${JSON.stringify(formatPath(path))}.${hint} It was dropped.`;
}
