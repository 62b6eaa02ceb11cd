import type { ServerResponse } from "node:http";
import { TIMELINE_STEPS } from "../../core/protocol/limits.js";
import type { Inspection } from "./inspection.js";
import { PULSE_MS, type Step, type Update } from "./wire.js";

const TICK_MS = 40;
/** A page that is sent more at once stops answering the keyboard while it reads them. */
const STEPS_AT_ONCE = 5000;

/** Keeps one page up to date, as server-sent events. A slow one gets each step only as it is by then. */
export function feed(response: ServerResponse, inspection: Inspection): undefined {
  const { timeline, display } = inspection;
  const changed = new Set(timeline.ids());
  let lastSession: string | undefined;
  let sentAt = 0;

  function note(id: string): void {
    // This page has stopped reading. If it wakes, it connects again and starts afresh.
    if (changed.add(id).size > 4 * TIMELINE_STEPS) response.destroy();
  }

  function send(): void {
    if (response.writableNeedDrain) return;
    const session = inspection.session();
    const text = JSON.stringify(session);
    if (text === lastSession && changed.size === 0 && performance.now() - sentAt < PULSE_MS) return;
    sentAt = performance.now();
    const steps: Step[] = [];
    const forgotten: string[] = [];
    for (const id of changed) {
      if (steps.length === STEPS_AT_ONCE) break;
      changed.delete(id);
      const entry = timeline.entry(id);
      if (entry) steps.push(display.step(entry));
      else forgotten.push(id);
    }
    const update: Update = { isFirst: lastSession === undefined, steps, forgotten, isPartial: timeline.isPartial };
    if (text !== lastSession) update.session = session;
    lastSession = text;
    response.write(`data: ${JSON.stringify(update)}\n\n`);
  }

  response.writeHead(200, { "content-type": "text/event-stream" }).write("retry: 1000\n\n");
  timeline.events.on("changed", note);
  // A registration expires with no event, so the session is looked at rather than followed.
  const timer = setInterval(send, TICK_MS);
  response.on("close", () => {
    clearInterval(timer);
    timeline.events.off("changed", note);
  });
  send();
}
