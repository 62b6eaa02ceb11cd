import type { TaskInfo } from "../../core/extension/events.js";
import { type Deferred, deferred } from "../../core/util/waiting.js";
import { hasEnded } from "../../features/tasks/words.js";
import { runTool } from "../embedded-host/agent.js";
import type { EmbeddedHost } from "../embedded-host/host.js";
import { offersTool } from "../embedded-host/registrations.js";
import { isTaskTool, type Outcome, outcomeOf } from "./seen.js";

/** The calls of a replay that have become tasks. */
export class PlayedTasks {
  readonly #host: EmbeddedHost;
  readonly #endings = new Map<string, Deferred<TaskInfo>>();

  constructor(host: EmbeddedHost) {
    this.#host = host;
    host.events.on("task", this.#note);
  }

  outcomeOf(id: string, tool: string): Promise<Outcome> {
    // Nothing starts an extension again in a replay, so nothing would say that its task was interrupted.
    const exited = this.#host.registrations.exitOf(offersTool(tool));
    const crashed = exited.then((ending) => ({ text: `error: ${ending}`, hasFailed: true }));
    return Promise.race([this.#endingOf(id).promise.then(outcomeOf), crashed]);
  }

  async cancel(id: string, tool: string): Promise<void> {
    const canceller = this.#host.registrations.withTool(tool)?.tools?.find(isTaskTool);
    if (canceller) await runTool(this.#host.agentContext(), canceller.name, JSON.stringify({ id, action: "cancel" }));
  }

  close(): void {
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
