import type { Cancellation } from "../../core/call/cancellation.js";
import { SetupError, ToolError } from "../../core/protocol/errors.js";
import { HOST_CALL_MS } from "../../core/protocol/limits.js";
import { type Deferred, deferred, settlesWithin } from "../../core/util/waiting.js";
import {
  describeCall,
  type Placed,
  type RecordedAsk,
  type RecordedCall,
  type RecordedQuestion,
  type RecordedTurn,
  waitsOf,
} from "./recording.js";

/** For a call to start or to act on an answer, before the replay takes its next step. Only its end tells when it has. */
const SETTLE_MS = 50;
/** Changed code may wait for an answer that is held back, and so never reach the step that comes before it. */
const PATIENCE_MS = 10_000;

interface Step {
  at: number;
  call: RecordedCall;
  /** The replay takes it. Any other is the tool's to take. */
  isOurs: boolean;
  due: Deferred<void>;
  done: Deferred<void>;
}

/** Whether a replay makes a task of a call at once. That lets later calls begin, and lets it be stopped. */
export function isTask({ task, stopped }: RecordedCall): boolean {
  return task !== undefined || stopped === true;
}

function isLeftOpen(wait: RecordedQuestion | RecordedAsk): boolean {
  return "prompt" in wait ? wait.answer === undefined : wait.withdrawn === true;
}

/** Lets the calls of a replay begin and end, and their answers come, in the recorded order. */
export class Order {
  readonly #steps = new Map<Placed, Step[]>();
  /** The answers that tools are waiting for. Each has its call, unless it never came. */
  readonly #held = new Map<Deferred<void>, RecordedCall | undefined>();

  /** `turns` has the calls that run. One with no `steps` comes after all that is before it in the file. */
  constructor(turns: Map<RecordedTurn, RecordedCall[]>) {
    let last = 0;
    const busyUntil = new Map<string, number>();
    for (const [{ conversation }, calls] of turns) {
      for (const call of calls) {
        const add = (item: Placed, places: number[], isOurs: boolean[]): void => {
          const steps = places.map((at, edge) => ({
            at,
            call,
            isOurs: !!isOurs[edge],
            due: deferred(),
            done: deferred(),
          }));
          this.#steps.set(item, steps);
          last = Math.max(last, ...places);
        };
        const [began = last + 1e-6, ended = began] = call.steps ?? [];
        if (began <= (busyUntil.get(conversation) ?? 0) || ended < began)
          throw new SetupError(`the "steps" of ${describeCall(call)} are out of order. Correct them, or remove them.`);
        add(call, [began, ended], [true, call.stopped === true]);
        for (const wait of call.steps ? waitsOf(call) : []) add(wait, wait.steps ?? [], [false, !isLeftOpen(wait)]);
        busyUntil.set(conversation, this.answeredAt(call));
      }
    }
  }

  startOf(call: RecordedCall): Step {
    return this.#steps.get(call)?.[0] as Step;
  }

  endOf(call: RecordedCall): Step {
    return this.#steps.get(call)?.[1] as Step;
  }

  /** The step after which a call's turn goes on. */
  answeredAt(call: RecordedCall): number {
    return (isTask(call) ? this.startOf(call) : this.endOf(call)).at;
  }

  /**
   * Resolves when the answer to a question that has been asked is due. One that the tool had stopped waiting for stays
   * open until it does so again, so that what would follow an answer does not run.
   */
  async hold(wait: RecordedQuestion | RecordedAsk, signal: AbortSignal): Promise<void> {
    const [asked, ended] = this.#steps.get(wait) ?? [];
    const release = deferred();
    asked?.done.resolve();
    if (!isLeftOpen(wait)) {
      if (!asked) return;
      // An answer with no step of its own came after its call had ended.
      void (ended?.due ?? this.endOf(asked.call).done).promise.then(release.resolve);
    }
    this.#held.set(release, isLeftOpen(wait) ? undefined : asked?.call);
    signal.addEventListener("abort", () => release.resolve());
    if (!signal.aborted) await release.promise;
    this.#held.delete(release);
    ended?.done.resolve();
    if (isLeftOpen(wait) && !signal.aborted)
      throw new ToolError("the tool had stopped waiting for this answer when it was recorded.", { kind: "timeout" });
  }

  /** Takes each step in turn. */
  async follow(stop: Cancellation): Promise<void> {
    const steps = [...this.#steps.values()].flat().sort((a, b) => a.at - b.at);
    let settled: Promise<unknown> | undefined;
    for (const step of steps) {
      if (step.isOurs) {
        await settled;
        settled = settlesWithin(this.endOf(step.call).done.promise, SETTLE_MS);
      }
      step.due.resolve();
      const done = stop.race(Promise.race([step.done.promise, this.endOf(step.call).done.promise]));
      for (let waited = PATIENCE_MS; !(await settlesWithin(done, PATIENCE_MS)); waited += PATIENCE_MS) {
        const isOverdue = waited >= HOST_CALL_MS;
        for (const [release, call] of this.#held) if (isOverdue || call === step.call) release.resolve();
        if (isOverdue && !this.#steps.get(step.call)?.includes(step)) break;
      }
      if (stop.reason) throw stop.reason;
    }
  }
}
