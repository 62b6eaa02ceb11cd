import { isWithdrawn, type Selection } from "./omissions.js";
import { FORMAT, type RecordedCall, type RecordedTool, type Recording, toolIn, waitsOf } from "./recording.js";
import { outcomeOf, recordedCall, recordedTool, type Span, type TimedCall } from "./seen.js";

/** The file's form of what was selected. */
export function transcribe(selection: Selection): Recording {
  const { hide } = selection.mask;
  const steps = stepsOf(selection);
  return {
    format: FORMAT,
    tools: toolsIn(selection),
    turns: selection.turns.map(({ record, rounds }) => ({
      conversation: hide(record.conversation),
      channel: record.channel,
      user: hide(record.text),
      rounds: rounds.map(({ text, calls }) => ({
        ...(text && { text: hide(text) }),
        calls: calls.map((call) => transcribeCall(call, selection, steps)),
      })),
      ...(record.error === undefined ? { reply: hide(record.reply ?? "") } : { error: hide(record.error) }),
    })),
  };
}

/** Each tool as it was at its last call. One that was not called since the code changed has nothing to be compared with. */
function toolsIn({ calls, mask }: Selection): Recording["tools"] {
  const tools = new Map<string, RecordedTool>();
  for (const [{ name, extension, definition, isOutdated }, omission] of calls) {
    if (!definition || omission === "aboutTask" || (isOutdated && tools.has(name))) continue;
    tools.set(name, { extension, ...(!isOutdated && recordedTool(definition, mask)) });
  }
  return Object.fromEntries([...tools].sort(([a], [b]) => (a < b ? -1 : 1)));
}

function transcribeCall(call: TimedCall, selection: Selection, steps: Map<Span, number[]>): RecordedCall {
  const { calls, running, others, mask } = selection;
  const questions = call.questions.map((one) => ({ ...one, withdrawn: isWithdrawn(one, call), steps: steps.get(one) }));
  const asks = call.asks.map((one) => ({ ...one, steps: steps.get(one) }));
  const outcome = call.task && outcomeOf(call.task);
  const { tool, arguments: args, ...rest } = recordedCall({ ...call, questions, asks, ...outcome }, mask);
  const always = others
    .flatMap((other) => other.questions)
    .filter(({ kind, answer, ended }) => kind === "approve" && answer === "always" && ended < call.ended);
  return {
    tool,
    ...(!running.has(call) && { mock: true }),
    arguments: args,
    steps: steps.get(call),
    task: call.task || call.ended === Infinity ? mask.hide(call.text) : undefined,
    ...(running.has(call) && calls.get(call) && { stopped: true }),
    ...(running.has(call) && always.length > 0 && { always: [...new Set(always.map(toolIn))] }),
    ...rest,
  };
}

/** Numbers the starts and ends of the calls whose order the file would not show otherwise, and of what they waited for. */
function stepsOf({ calls, running }: Selection): Map<Span, number[]> {
  const played = [...running];
  const isOutOfLine = (span: Span, at: number, all: Span[]): boolean =>
    all.some((other, place) => (place < at ? other.ended > span.began : place > at && other.began < span.ended));
  const tangled = played.filter((call, at) => {
    const waits = waitsOf(call).sort((a, b) => a.began - b.began);
    // A question that "always" has answered at once overlaps with nothing, though others were asked beside it.
    const mayBeParallel = call.questions.length > 0 ? waits.length > 1 : waits.some(isOutOfLine);
    return calls.get(call) || mayBeParallel || isOutOfLine(call, at, played);
  });
  const moments = tangled.flatMap((call) =>
    [call, ...waitsOf(call)].flatMap((span) => {
      // A wait that outlasted its call gets no end, since a replay has nothing to do there.
      const edges = span === call || span.ended < call.ended ? [span.began, span.ended] : [span.began];
      return edges.map((at) => ({ span, at: Math.min(at, Number.MAX_VALUE) }));
    }),
  );
  const steps = new Map<Span, number[]>();
  for (const [index, { span }] of moments.sort((a, b) => a.at - b.at).entries())
    steps.set(span, [...(steps.get(span) ?? []), index + 1]);
  return steps;
}
