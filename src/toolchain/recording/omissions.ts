import { attachedFilesIn } from "../../core/call/results/parts.js";
import { APPROVAL_ARGUMENTS_LENGTH } from "../../core/protocol/limits.js";
import { eventIn } from "../../core/protocol/wake.js";
import { counted, listed } from "../../core/util/text.js";
import { taskIn } from "../../features/tasks/words.js";
import { inJson } from "./json-text.js";
import type { Mask } from "./mask.js";
import { isApproved, waitsOf } from "./recording.js";
import { isTaskTool, outcomeOf, type SeenTurn, type Span, type TimedCall, type TimedQuestion } from "./seen.js";

// Which calls a replay cannot repeat in full, and how to tell the user.

/** A replay waits out a time limit that is no longer than this. */
const LONGEST_WAIT_MS = 60_000;
const TIMED_OUT = /timed out after/;
const CRASHED = /^error: .*(the extension (\S+ exited with|has ended:|is shutting down)|so it was not sent again)/;
const NOT_SIGNED_IN = /was asked to sign in, and has not|A sign-in from the chat failed/;

/** Each follows "Calls to <tools>". Those of `RUN_IN_PART` run, and the others are mocked. */
const OMISSIONS = {
  aboutTask: "only asked about a task, so a replay does not run them.",
  outdated: "were made before the code last changed, so a replay neither runs nor compares them.",
  crashed: "met an extension that crashed or was not running, so a replay does not run them.",
  attachment: "name a file that was attached, which a recording does not hold, so a replay does not run them.",
  secret: "were given a secret, which a recording does not hold, so a replay does not run them.",
  signIn: "waited for a sign-in that was not completed, so a replay does not run them.",
  approval: "needed an approval that a replay cannot repeat, so it does not run them.",
  slow: "waited for over a minute until their time was up, so a replay does not run them.",
  cut: "were cut short or kept from starting by a stop, so a replay does not run them.",
  unfinished: "are tasks that have not ended, so a replay does not run them.",
  stopped: "were stopped while they waited for an answer. A replay stops them there too, and compares no result.",
  unanswered: "still wait for an approval or an answer. A replay stops them there, and compares no result.",
};
const RUN_IN_PART = ["stopped", "unanswered"];

type Omission = keyof typeof OMISSIONS;

/** What goes into one recording. */
export interface Selection {
  /** Those that have ended. */
  turns: SeenTurn[];
  unendedTurns: number;
  /** The calls of `turns`, in order. */
  calls: Map<TimedCall, Omission | undefined>;
  /** Those of `calls` that a replay runs. */
  running: Set<TimedCall>;
  /** Every other call that the host has made. */
  others: TimedCall[];
  mask: Mask;
}

export function select(all: SeenTurn[], made: TimedCall[], conversation: string | undefined, mask: Mask): Selection {
  const own = all.filter(({ record }) => (conversation ?? record.conversation) === record.conversation);
  const turns = own.filter(({ record }) => (record.reply ?? record.error) !== undefined);
  // An event's files are a task's results, which a replay makes again.
  const attached = all.flatMap(({ record: { text } }) => (eventIn(text) ? [] : attachedFilesIn(text)));
  const inTurns = turns.flatMap(({ rounds }) => rounds.flatMap((round) => round.calls));
  const calls = new Map(inTurns.map((call) => [call, omissionOf(call, attached, mask)]));
  const running = new Set(inTurns.filter((call) => [undefined, ...RUN_IN_PART].includes(calls.get(call))));
  const others = made.filter((call) => !running.has(call));
  return { turns, unendedTurns: own.length - turns.length, calls, running, others, mask };
}

function omissionOf(call: TimedCall, attached: string[], mask: Mask): Omission | undefined {
  const { task, args, questions, ended } = call;
  const { text } = task ? outcomeOf(task) : call;
  if (isAboutTask(call)) return "aboutTask";
  if (call.isOutdated) return "outdated";
  if (CRASHED.test(text) || task?.state === "interrupted" || task?.state === "dropped") return "crashed";
  if (attached.some((path) => args.includes(inJson(path)))) return "attachment";
  if ([args, ...questions.map(({ answer = "" }) => answer)].some(mask.hasSecret)) return "secret";
  if (NOT_SIGNED_IN.test(text)) return "signIn";
  const isCut = call.stop || task?.state === "cancelled" || text.startsWith("error: the host ended the call");
  const isWhole = !isCut && ended < Infinity;
  // An approval fails in other words where a chat gave no answer, where there was no chat, and where it is long.
  const isUnrepeatable = (one: TimedQuestion): boolean =>
    (one.text ?? "").length > APPROVAL_ARGUMENTS_LENGTH ||
    (one.isFromChat
      ? one.answer === undefined && !isWithdrawn(one, call)
      : isWhole && /nobody to ask/.test(text) && one.ended === Infinity);
  if (questions.some((one) => one.kind === "approve" && isUnrepeatable(one))) return "approval";
  const givenUp = waitsOf(call).filter((wait) => "withdrawn" in wait && wait.ended < ended);
  const waitedOut = TIMED_OUT.test(text) ? [call] : givenUp;
  if (waitedOut.some((span) => span.ended - span.began > LONGEST_WAIT_MS)) return "slow";
  if (isWhole) return undefined;
  // Only at a wait is it known how far a call had come.
  const isWaiting = waitsOf(call).some((wait) => wait.began < ended && wait.ended >= ended);
  if (isCut) return isWaiting ? "stopped" : "cut";
  return isWaiting ? "unanswered" : "unfinished";
}

function isAboutTask({ name, definition, text }: TimedCall): boolean {
  // The tool for tasks is offered only while there are any.
  if (definition ? isTaskTool(definition) : /_task$/.test(name)) return true;
  return taskIn(text)?.isJoined || text.startsWith("error: This call did not run, since task");
}

/** Whether a question was open until the tool stopped waiting. A chat does not tell that from one that was skipped. */
export function isWithdrawn(question: TimedQuestion, call: TimedCall): boolean {
  const hasTimedOut = question.isFromChat && TIMED_OUT.test(call.task?.text ?? call.text);
  return question.answer === undefined && Boolean(question.withdrawn || question.ended >= call.ended || hasTimedOut);
}

export function omissionsIn({ turns, unendedTurns, calls, running, others, mask }: Selection): string[] {
  const about = (some: TimedCall[], words: string): string[] =>
    some.length > 0 ? [mask.hide(`Calls to ${listed([...new Set(some.map(({ name }) => name))])} ${words}`)] : [];
  const [own, played] = [[...calls.keys()], [...running]];
  const influential = others.filter(
    (call) => mayHaveWorked(call) && played.some((one) => one.extension === call.extension && one.ended > call.began),
  );
  const isWithin = (moment: number, { began, ended }: Span): boolean => began < moment && moment < ended;
  const racing = played.filter((call) =>
    played.some(({ began }) => isWithin(began, call) && !waitsOf(call).some((wait) => isWithin(began, wait))),
  );
  const mayDiffer = "A later result that depends on what they did will differ in a replay.";
  const unended = unendedTurns === 1 ? "that is still running or queued is" : "that are still running or queued are";
  return [
    ...(unendedTurns > 0 ? [`${counted(unendedTurns, "turn")} ${unended} left out.`] : []),
    ...Object.entries(OMISSIONS).flatMap(([kind, words]) =>
      about(
        own.filter((call) => calls.get(call) === kind),
        words,
      ),
    ),
    ...about(
      influential.filter((call) => calls.has(call)),
      `had begun their work, and are not run again. ${mayDiffer}`,
    ),
    ...about(
      influential.filter((call) => !calls.has(call)),
      `were made outside the recorded turns. ${mayDiffer}`,
    ),
    ...about(racing, "were at work while later calls ran. A replay may do that work sooner or later."),
    ...(turns.length > 0 && running.size === 0 ? ["A replay would run no call, so it would test no tool."] : []),
  ];
}

function mayHaveWorked(call: TimedCall): boolean {
  // The path of an approval for the call itself has only the host's id and its own.
  const wasHeld = call.questions.some(
    (one) => one.kind === "approve" && one.path.split("/").length === 2 && !isApproved(one),
  );
  return call.extension !== undefined && call.stop !== "before" && !wasHeld && !isAboutTask(call);
}
