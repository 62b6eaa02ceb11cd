import type { Logger } from "../extension/log.js";
import { SetupError } from "../protocol/errors.js";
import { describeThrown } from "../util/thrown.js";
import { type Deferred, deferred } from "../util/waiting.js";
import type { ListedTool } from "./resolve.js";

export type ToolsByName = Map<string, ListedTool>;

interface Change {
  remove: ListedTool[];
  add: ListedTool[];
  outcome: Deferred<void>;
}

/** The tools of a set. A change applies here at once, then goes to the host, and is undone if the host refuses it. */
export class LiveSet {
  current: ToolsByName = new Map();
  /** Tells the host. Rejects when it refuses. */
  publish: ((tools: ToolsByName) => Promise<void>) | undefined;
  #accepted: ToolsByName = new Map();
  #pending: Change[] = [];
  #flushing = false;
  readonly #log: Logger;

  constructor(log: Logger) {
    this.#log = log;
  }

  /** Throws on a clash. The promise resolves when the host has the change. */
  change(remove: ListedTool[], add: ListedTool[]): Promise<void> {
    const change = { remove, add, outcome: deferred() };
    this.current = applied(this.current, change);
    if (!this.publish) {
      this.#accepted = this.current;
      return Promise.resolve();
    }
    this.#pending.push(change);
    if (!this.#flushing) void this.#flush();
    return change.outcome.promise;
  }

  async #flush(): Promise<void> {
    this.#flushing = true;
    // Changes made in one go, such as a removal and its replacement, travel as one registration.
    await new Promise(setImmediate);
    while (this.#pending.length > 0) {
      const batch = this.#pending.splice(0);
      const proposed = this.current;
      try {
        await this.publish?.(proposed);
        this.#accepted = proposed;
        for (const { outcome } of batch) outcome.resolve();
      } catch (error) {
        this.#log.warn(`the change of tools was refused, and the earlier set stands: ${describeThrown(error)}`);
        this.#replayPending();
        for (const { outcome } of batch) outcome.reject(error);
      }
    }
    this.#flushing = false;
  }

  #replayPending(): void {
    this.current = this.#accepted;
    for (const change of this.#pending.splice(0)) {
      try {
        this.current = applied(this.current, change);
        this.#pending.push(change);
      } catch (error) {
        change.outcome.reject(error);
      }
    }
  }
}

function applied(tools: ToolsByName, { remove, add }: Change): ToolsByName {
  const next = new Map(tools);
  for (const tool of remove) if (next.get(tool.name) === tool) next.delete(tool.name);
  for (const tool of add) {
    const other = next.get(tool.name);
    if (other) {
      throw new SetupError(`two tools are named "${tool.name}": ${placeOf(other)} and ${placeOf(tool)}. Rename one.`);
    }
    next.set(tool.name, tool);
  }
  return next;
}

function placeOf({ path, at }: ListedTool): string {
  return at ? `${path.join(".")} at ${at}` : path.join(".");
}
