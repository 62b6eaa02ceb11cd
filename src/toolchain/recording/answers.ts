import { ToolError } from "../../core/protocol/errors.js";
import { readAnswer, type UserMessage } from "../../core/protocol/user.js";
import type { Answerer } from "../embedded-host/asks.js";
import { varyingOf, withoutPatterns } from "./compare.js";
import type { Mask } from "./mask.js";
import type { Order } from "./order.js";
import { isApproved, type Marks, type RecordedCall, type RecordedQuestion, toolIn } from "./recording.js";
import { promptOf, questionOf, type SeenCall } from "./seen.js";

const NOT_RECORDED = { failed: true, answer: "the recording has no answer of the model for this. Record it again." };

export type ReplayedUser = (message: UserMessage, signal: AbortSignal) => Promise<string | undefined>;

/** One call that is being replayed. */
interface Playing {
  call: RecordedCall;
  marks: Marks[];
  seen: SeenCall;
  mask: Mask;
  order: Order;
}

/** Gives each of the model's recorded answers once: to the same prompt, or else in their order. No model is asked. */
export function modelOf({ call, marks, seen, mask, order }: Playing): Answerer {
  const left = [...(call.asks ?? [])];
  const steady = (text: string): string => withoutPatterns(mask.hide(text), varyingOf(marks));
  return async (messages, signal) => {
    const prompt = promptOf(messages);
    const wanted = steady(prompt);
    const place = left.findIndex((ask) => steady(ask.prompt) === wanted);
    const [recorded = { prompt, ...NOT_RECORDED }] = left.splice(Math.max(place, 0), 1);
    const { failed, answer } = recorded;
    seen.asks.push({ ...recorded, prompt });
    await order.hold(recorded, signal);
    if (answer === undefined) throw signal.reason;
    if (failed) throw new ToolError(mask.restore(answer), { kind: "unavailable" });
    return mask.restore(answer);
  };
}

/**
 * Gives each recorded answer once, to the question that it was given to. `always` has the tools that were allowed for
 * good, which does not hold in a turn from outside. The extension is not told, since it would remember that past a restart.
 */
export function answererOf(
  { call, marks, seen, mask, order }: Playing,
  always: Set<string>,
  isFromOutside: boolean,
): ReplayedUser {
  const all = call.questions ?? [];
  const left = [...all];
  const varying = varyingOf(marks);
  const steady = (text = ""): string => withoutPatterns(mask.hide(text), varying);

  function recordedFor({ kind, text }: RecordedQuestion): RecordedQuestion | undefined {
    const alike = left.filter((question) => question.kind === kind);
    const same = alike.find((question) => question.text !== undefined && steady(question.text) === steady(text));
    if (same || kind === "ask") return same ?? alike[0];
    // A recorded consent is given to a reworded question only if no answer could be mistaken for another.
    const isUnanimous = all.every((question) => question.kind !== kind || question.answer === alike[0]?.answer);
    const mayDiffer = kind === "confirm" || alike[0]?.text === undefined || marks.some(({ varies }) => varies === true);
    return isUnanimous && mayDiffer ? alike[0] : undefined;
  }

  function isCovered(question: RecordedQuestion): boolean {
    const tool = toolIn(question);
    const wasRefused = all.some((one) => one.kind === "approve" && toolIn(one) === tool && !isApproved(one));
    return question.kind === "approve" && !wasRefused && (always.has(tool) || Boolean(call.always?.includes(tool)));
  }

  return async (message, signal) => {
    const question = questionOf(message);
    const recorded = recordedFor(question);
    if (!recorded && !isFromOutside && isCovered(question)) return "yes";
    const answer = recorded?.answer === undefined ? undefined : readAnswer(message, mask.restore(recorded.answer));
    seen.questions.push({ ...recorded, ...question, answer });
    if (!recorded) return undefined;
    left.splice(left.indexOf(recorded), 1);
    await order.hold(recorded, signal);
    if (question.kind !== "approve" || answer !== "always") return answer;
    always.add(toolIn(question));
    return "yes";
  };
}
