import { Cancellation } from "../../core/call/cancellation.js";
import type { TaskInfo } from "../../core/extension/events.js";
import { type Deferred, deferred } from "../../core/util/waiting.js";
import { hasEnded, taskIn, tellsOfEnd } from "../../features/tasks/words.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { offersTool } from "../embedded-host/registrations.js";
import { outcomeOf, type SeenCall } from "./recorder.js";
import type { RecordedCall } from "./recording.js";

/** The calls of a replay that have become tasks. Each runs beside the later calls, until the recording shows its end. */
export class PlayedTasks {
  readonly #host: EmbeddedHost;
  readonly #stop = new Cancellation();
  readonly #stopFollowing: () => void;
  readonly #endings = new Map<string, Deferred<TaskInfo>>();
  readonly #running = new Map<RecordedCall, Promise<void>>();

  constructor(host: EmbeddedHost, signal: AbortSignal) {
    this.#host = host;
    this.#stopFollowing = this.#stop.follow(signal);
    host.events.on("task", this.#note);
  }

  add(id: string, call: RecordedCall, end: (outcome: Pick<SeenCall, "text" | "hasFailed">) => void): void {
    // Nothing starts an extension again in a replay, so nothing would say that its task was interrupted.
    const exited = this.#host.registrations.exitOf(offersTool(call.tool));
    const crashed = exited.then((ending) => ({ text: `error: ${ending}`, hasFailed: true }));
    this.#running.set(call, Promise.race([this.#endingOf(id).promise.then(outcomeOf), crashed]).then(end));
  }

  /** Waits for the tasks whose ends these recorded texts tell of, or else for all. */
  async finish(texts?: string[]): Promise<void> {
    for (const [call, ended] of this.#running) {
      const id = call.task && taskIn(call.task)?.id;
      // A call that was no task in the recording had ended before the next began.
      if (texts && id && !texts.some((text) => tellsOfEnd(text, id))) continue;
      await this.#stop.race(ended);
      this.#running.delete(call);
    }
  }

  close(): void {
    this.#stopFollowing();
    this.#host.events.off("task", this.#note);
  }

  readonly #note = (_extension: string, task: TaskInfo): void => {
    if (hasEnded(task)) this.#endingOf(task.id).resolve(task);
  };

  #endingOf(id: string): Deferred<TaskInfo> {
    const ending = this.#endings.get(id) ?? deferred<TaskInfo>();
    this.#endings.set(id, ending);
    return ending;
  }
}
