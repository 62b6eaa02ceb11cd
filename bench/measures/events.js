import assert from "node:assert";
import { startHost } from "golem-agent-sdk/testing";
import { atMost } from "../report.js";
import { interleave } from "../sampling.js";

/** What counts as unchanged. */
const NOISE = 1.1;

/** The cost of each event when many wait: storing it, and then taking it through a chat channel into a turn. */
export async function events({ workspace, quick }) {
  const { folder } = await workspace.ourEvents();
  const counts = quick ? { few: 100, many: 1000 } : { few: 1000, many: 10_000 };
  const runs = await interleave(counts, { rounds: quick ? 1 : 7, warmUp: 0 }, async (count) => {
    const host = await startHost({ extensions: [folder] });
    try {
      host.script(...Array(count).fill("Seen."));
      const storing = await host.call("store", { count });
      await host.restart();
      const startedAt = performance.now();
      const numbers = [];
      while (numbers.length < count) {
        const { text } = await host.nextTurn({ timeout: 60_000 });
        numbers.push(...[...text.matchAll(/"number":(\d+)/g)].map(([, digits]) => Number(digits)));
      }
      assert.deepEqual(numbers, [...Array(count).keys()]);
      const microseconds = (milliseconds) => (1000 * milliseconds) / count;
      return {
        storing: microseconds(storing),
        running: microseconds(performance.now() - startedAt),
        turns: host.turns.length,
      };
    } finally {
      await host.close();
    }
  });
  const [few, many] = Object.values(counts).map((count) => count.toLocaleString("en"));
  const rowsOf = (part, title) => {
    const [once, tenTimes] = [runs.few, runs.many].map((each) => each.map((run) => run[part]));
    return [
      { title: `${title}, of ${few} that wait (µs)`, samples: { ours: once } },
      {
        title: `The same, of ${many} (µs)`,
        samples: { ours: tenTimes },
        targets: [atMost(NOISE, tenTimes, once, few)],
      },
    ];
  };
  return {
    rows: [...rowsOf("storing", "Storing an event"), ...rowsOf("running", "Taking an event into a turn")],
    notes: [`${many} events were joined into ${runs.many[0].turns} turns.`],
  };
}
