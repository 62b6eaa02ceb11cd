import { turnTextOf } from "../../core/protocol/wake.js";
import type { Report } from "../dev/reports.js";
import { stepAt } from "./reported-steps.js";
import type { Timeline } from "./timeline.js";

/** Past so many, the oldest event that no turn has taken is no longer followed. */
const WAITING_KEPT = 1000;

/** Puts on the timeline the events that wake the agent, and finds the turn that each begins. */
export class EventSteps {
  readonly #timeline: Timeline;
  /** By step, the end of the event's heading and all that follows it in a turn's text. */
  readonly #waiting = new Map<string, string>();
  #lastId = 0;

  constructor(timeline: Timeline) {
    this.#timeline = timeline;
  }

  stored(source: string, { text, data, key, within }: Extract<Report, { event: "woke" }>): void {
    const id = `event.${++this.#lastId}`;
    // A task's report has the task for its key.
    const parent =
      this.#timeline.entry(key?.startsWith("task ") ? key.replace(" ", ".") : "")?.step.id ?? stepAt(within);
    const input = data === undefined ? text : `${text}\n${JSON.stringify(data)}`;
    this.#timeline.add({ id, parent, kind: "event", name: source, source, status: "waiting" }, input);
    const alone = turnTextOf([{ id, source, text, data, at: 0 }]);
    this.#waiting.set(id, alone.slice(alone.indexOf("Z]\n"), alone.lastIndexOf("\n\n[") + 3));
    const [oldest = ""] = this.#waiting.keys();
    if (this.#waiting.size > WAITING_KEPT && this.#waiting.delete(oldest))
      this.#timeline.end(oldest, "unknown", undefined);
  }

  /** An event may pass through a chat channel, so only the turn's text says which it holds. */
  began(turn: string, text: string): void {
    let rest = text;
    for (const [id, words] of this.#waiting) {
      if (!rest.includes(words)) continue;
      rest = rest.replace(words, "[");
      this.#waiting.delete(id);
      this.#timeline.change(id, ({ step }) => Object.assign(step, { turn }));
      this.#timeline.end(id, "done", undefined);
    }
  }
}
