import type { Call } from "../../core/call/call.js";
import { now } from "../../core/util/clock.js";

// What a call from the host needs of tasks before their code has loaded.

export interface HostTasks {
  /** Answers a call that is about a task, or repeats one. Either `undefined` means that the call has to run. */
  answer(call: Call): Promise<string | undefined> | undefined;
  /** Makes a task of a call, and gives what to answer the host with. */
  add(call: Call): Promise<string>;
}

/** Whether the host may have stopped waiting. That comes about when code has blocked the event loop, and so its timers. */
export function isLate({ startedAt, extension: { limits } }: Call): boolean {
  return now() - startedAt > (limits.taskAfter + limits.hostCall) / 2;
}
