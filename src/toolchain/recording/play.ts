import { Cancellation, cancelled } from "../../core/call/cancellation.js";
import { GolemError } from "../../core/protocol/errors.js";
import { eventIn, relaysMessage } from "../../core/protocol/wake.js";
import type { Reply, ToolDef } from "../../core/protocol/wire.js";
import { taskIn } from "../../features/tasks/words.js";
import type { HostCall } from "../embedded-host/events.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { answererOf, modelOf, type ReplayedUser } from "./answers.js";
import { inJson } from "./json-text.js";
import { Mask } from "./mask.js";
import { isTask, Order } from "./order.js";
import { PlayedTasks } from "./played-tasks.js";
import {
  isMocked,
  marksOf,
  type RecordedCall,
  type RecordedTurn,
  type Recording,
  textOf,
  wireCall,
} from "./recording.js";
import type { Outcome, SeenCall } from "./seen.js";

/** Where a recording is played. */
export interface Stage {
  host: EmbeddedHost;
  /** By the id of a host's call, what answers the questions that it leads to. */
  answerers: Map<string, ReplayedUser>;
  /** Aborts when the extensions begin to stop, after which no result can be trusted. */
  signal: AbortSignal;
  /** Tells the user how to run another extension here. */
  howToAdd: string;
}

/** What came of each recorded call. Of one that is mocked, only the tool's definition is known. */
export type Played = Map<RecordedCall, SeenCall>;

/** What the turns of one replay share. */
interface Play extends Stage {
  recording: Recording;
  played: Played;
  order: Order;
  tasks: PlayedTasks;
  always: Set<string>;
  stop: Cancellation;
  /** How many calls have been made. */
  sent: number;
}

/** Plays the model's and the person's side of each turn in the recorded order, against the real tools. */
export async function play(stage: Stage, recording: Recording): Promise<Played> {
  const runs = (call: RecordedCall): boolean => !isMocked(recording, call);
  const turns = new Map(recording.turns.map((turn) => [turn, turn.rounds.flatMap(({ calls }) => calls.filter(runs))]));
  const [order, tasks, stop] = [new Order(turns), new PlayedTasks(stage.host), new Cancellation()];
  const shared: Play = { ...stage, recording, played: new Map(), order, tasks, always: new Set(), stop, sent: 0 };
  const stopFollowing = stop.follow(stage.signal);
  stage.host.chat.dropsUntil = Infinity;
  try {
    await Promise.all([order.follow(stop), playTurns(shared, turns)]);
    return shared.played;
  } finally {
    stop.cancel(cancelled("the replay has ended"));
    stopFollowing();
    tasks.close();
    stage.host.chat.dropsUntil = Date.now();
  }
}

/** A turn begins when the one before it has ended, unless that one's calls have to wait for a later turn's. */
async function playTurns(shared: Play, turns: Map<RecordedTurn, RecordedCall[]>): Promise<void> {
  const { order } = shared;
  const begun: { until: number; ended: Promise<void> }[] = [];
  for (const [index, [turn, calls]] of [...turns].entries()) {
    const next = Math.min(
      ...[...turns.values()].slice(index).map(([first]) => (first ? order.startOf(first).at : Infinity)),
    );
    await Promise.all(begun.map(({ until, ended }) => until < next && ended));
    const ended = playTurn(shared, turn);
    ended.catch(() => {});
    begun.push({ until: Math.max(0, ...calls.map((call) => order.answeredAt(call))), ended });
  }
  await Promise.all(begun.map(({ ended }) => ended));
}

async function playTurn(shared: Play, recorded: RecordedTurn): Promise<void> {
  const { host, answerers, recording, played, order, tasks, stop } = shared;
  const mask = new Mask(host);
  const rounds = recorded.rounds.values();
  /** The calls of this round that have not been answered. The host makes them one at a time. */
  let due: RecordedCall[] = [];
  let hasEnded = false;
  const isFromOutside = eventIn(recorded.user) !== undefined || relaysMessage(recorded.user);

  const script = async (tools: ToolDef[]): Promise<Reply> => {
    stop.signal.throwIfAborted();
    let content: string | undefined;
    while (due.length === 0) {
      const { value: round } = rounds.next();
      if (!round) break;
      for (const call of round.calls) {
        const args = mask.restore(textOf(call.arguments), inJson);
        const definition = tools.find(({ name }) => name === call.tool);
        played.set(call, { name: call.tool, args, definition, questions: [], asks: [], text: "", hasFailed: false });
      }
      due = round.calls.filter((call) => !isMocked(recording, call));
      content = round.text;
    }
    // A task learns of its conversation when its round is saved, so the calls after it go into another.
    const calls = due.slice(0, due.findIndex(isTask) + 1 || undefined);
    if (calls.length > 0) return { content, tool_calls: calls.map((call) => wireCall(++shared.sent, seen(call))) };
    hasEnded = true;
    if (recorded.error !== undefined) throw new Error(recorded.error);
    return { content: recorded.reply };
  };
  const seen = (call: RecordedCall): SeenCall => played.get(call) as SeenCall;
  const beforeCall = async (): Promise<{ isTask: boolean }> => {
    const call = due[0] as RecordedCall;
    await stop.race(order.startOf(call).due.promise);
    return { isTask: isTask(call) };
  };
  const onCalled = ({ id, turn: owner }: HostCall): void => {
    const [call] = due;
    if (owner !== turn || !call) return;
    const playing = { call, marks: marksOf(recording, call), seen: seen(call), mask, order };
    answerers.set(id, answererOf(playing, shared.always, isFromOutside));
    host.asks.replayed.set(id, modelOf(playing));
    if (!isTask(call)) order.startOf(call).done.resolve();
  };
  const outcomeOfTask = async (call: RecordedCall, id: string): Promise<Outcome> => {
    const ended = tasks.outcomeOf(id, call.tool);
    const early = await Promise.race(call.stopped ? [ended, order.endOf(call).due.promise] : [ended]);
    if (early) return early;
    await tasks.cancel(id, call.tool);
    return { text: textOf(call.result), hasFailed: call.failed === true };
  };
  const onAnswered = async ({ id, turn: owner }: HostCall, text: string, hasFailed: boolean): Promise<void> => {
    if (owner !== turn) return;
    const call = due.shift() as RecordedCall;
    order.startOf(call).done.resolve();
    const task = taskIn(text);
    Object.assign(seen(call), task ? await outcomeOfTask(call, task.id) : { text, hasFailed });
    answerers.delete(id);
    host.asks.replayed.delete(id);
    order.endOf(call).done.resolve();
  };

  const mocked = Object.keys(recording.tools).filter((name) => recording.tools[name]?.mock);
  const { conversation, channel, user } = recorded;
  const turn = host.postTurn({ conversation, channel, text: mask.restore(user) }, { script, beforeCall, mocked });
  host.events.on("tool-called", onCalled).on("tool-answered", onAnswered);
  const { error } = await turn.ended;
  host.events.off("tool-called", onCalled).off("tool-answered", onAnswered);
  if (!hasEnded) throw new GolemError(`the replay was cut short: ${error}`);
}
