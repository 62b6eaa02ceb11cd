import { GolemError, ToolError } from "../../core/protocol/errors.js";
import { HOST_CALL_MS } from "../../core/protocol/limits.js";
import { readAnswer, type UserMessage } from "../../core/protocol/user.js";
import type { Reply, ToolDef } from "../../core/protocol/wire.js";
import { pause } from "../../core/util/waiting.js";
import { taskIn } from "../../features/tasks/words.js";
import type { Answerer } from "../embedded-host/asks.js";
import type { HostCall } from "../embedded-host/events.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { varyingOf, withoutPatterns } from "./compare.js";
import { inJson } from "./json-text.js";
import { Mask } from "./mask.js";
import { PlayedTasks } from "./played-tasks.js";
import { promptOf, questionOf, type SeenCall } from "./recorder.js";
import {
  isMocked,
  type Marks,
  marksOf,
  type RecordedCall,
  type RecordedQuestion,
  type RecordedTurn,
  type Recording,
  textOf,
  wireCall,
} from "./recording.js";

const NOT_RECORDED = { failed: true, answer: "the recording has no answer of the model for this. Record it again." };

/** Where a recording is played. */
export interface Stage {
  host: EmbeddedHost;
  /** By the id of a host's call, what answers the questions that it leads to. */
  answerers: Map<string, (message: UserMessage) => string | undefined>;
  /** Aborts when the extensions begin to stop, after which no result can be trusted. */
  signal: AbortSignal;
}

/** What came of each recorded call. Of one that is mocked, only the tool's definition is known. */
export type Played = Map<RecordedCall, SeenCall>;

/** Plays the model's and the person's side of each turn in order, against the real tools. */
export async function play(stage: Stage, recording: Recording): Promise<Played> {
  const played: Played = new Map();
  const tasks = new PlayedTasks(stage.host, stage.signal);
  stage.host.chat.dropsUntil = Infinity;
  try {
    for (const turn of recording.turns) await playTurn(stage, recording, turn, played, tasks);
    await tasks.finish();
    return played;
  } finally {
    tasks.close();
    stage.host.chat.dropsUntil = Date.now();
  }
}

async function playTurn(
  stage: Stage,
  recording: Recording,
  recorded: RecordedTurn,
  played: Played,
  tasks: PlayedTasks,
): Promise<void> {
  const { host, answerers, signal } = stage;
  const mask = new Mask(host);
  const rounds = recorded.rounds.values();
  /** The calls of this round that have not been answered. The host makes them one at a time. */
  let due: RecordedCall[] = [];
  let hasEnded = false;

  /** What the model has been told in this turn, which may be that a task has ended. */
  let told = [recorded.user];

  const script = async (tools: ToolDef[]): Promise<Reply> => {
    signal.throwIfAborted();
    for (let round = rounds.next(); !round.done; round = rounds.next()) {
      const { text, calls } = round.value;
      await tasks.finish(told);
      told = calls.map((call) => call.task ?? textOf(call.result));
      for (const call of calls) {
        const args = mask.restore(textOf(call.arguments), inJson);
        const definition = tools.find(({ name }) => name === call.tool);
        played.set(call, { name: call.tool, args, definition, questions: [], asks: [], text: "", hasFailed: false });
      }
      due = calls.filter((call) => !isMocked(recording, call));
      if (due.length > 0)
        return {
          content: text,
          tool_calls: due.map((call, at) => wireCall(played.size - calls.length + at + 1, seen(call))),
        };
    }
    await tasks.finish(told);
    hasEnded = true;
    if (recorded.error !== undefined) throw new Error(recorded.error);
    return { content: recorded.reply };
  };
  const seen = (call: RecordedCall): SeenCall => played.get(call) as SeenCall;
  const onCalled = ({ id, turn: owner }: HostCall): void => {
    const [call] = due;
    if (owner !== turn || !call) return;
    const marks = marksOf(recording, call);
    answerers.set(id, answererOf(call, marks, seen(call), mask));
    host.asks.replayed.set(id, modelOf(call, marks, seen(call), mask));
  };
  const onAnswered = ({ id, turn: owner }: HostCall, text: string, hasFailed: boolean): void => {
    if (owner !== turn) return;
    const call = due.shift() as RecordedCall;
    const end = (outcome: Pick<SeenCall, "text" | "hasFailed">): void => {
      answerers.delete(id);
      host.asks.replayed.delete(id);
      Object.assign(seen(call), outcome);
    };
    const task = taskIn(text);
    if (task) tasks.add(task.id, call, end);
    else end({ text, hasFailed });
  };

  const mocked = Object.keys(recording.tools).filter((name) => recording.tools[name]?.mock);
  const { conversation, channel, user } = recorded;
  const turn = host.postTurn({ conversation, channel, text: mask.restore(user) }, { script, mocked });
  host.events.on("tool-called", onCalled).on("tool-answered", onAnswered);
  const { error } = await turn.ended;
  host.events.off("tool-called", onCalled).off("tool-answered", onAnswered);
  if (!hasEnded) throw new GolemError(`the replay was cut short: ${error}`);
}

/** Gives each of the model's recorded answers once: to the same prompt, or else in their order. No model is asked. */
function modelOf(call: RecordedCall, marks: Marks[], seen: SeenCall, mask: Mask): Answerer {
  const left = [...(call.asks ?? [])];
  const steady = (text: string): string => withoutPatterns(mask.hide(text), varyingOf(marks));
  return async (messages, signal) => {
    const prompt = promptOf(messages);
    const wanted = steady(prompt);
    const place = left.findIndex((ask) => steady(ask.prompt) === wanted);
    const [{ failed, answer } = NOT_RECORDED] = left.splice(Math.max(place, 0), 1);
    seen.asks.push({ prompt, failed, answer });
    if (answer === undefined) {
      await pause(HOST_CALL_MS, signal);
      throw new ToolError("the tool had stopped waiting for this answer when it was recorded.", { kind: "timeout" });
    }
    if (failed) throw new ToolError(mask.restore(answer), { kind: "unavailable" });
    return mask.restore(answer);
  };
}

/** Gives each recorded answer once, to the question that it was given to. */
function answererOf(
  call: RecordedCall,
  marks: Marks[],
  seen: SeenCall,
  mask: Mask,
): (message: UserMessage) => string | undefined {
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

  return (message) => {
    const question = questionOf(message, undefined) as RecordedQuestion;
    const recorded = recordedFor(question);
    if (recorded) left.splice(left.indexOf(recorded), 1);
    const answer = recorded?.answer === undefined ? undefined : readAnswer(message, mask.restore(recorded.answer));
    seen.questions.push({ ...question, ...(answer !== undefined && { answer }) });
    return answer;
  };
}
