import assert from "node:assert";
import { startHost } from "golem-agent-sdk/testing";
import { atMost } from "../report.js";
import { interleave } from "../sampling.js";

/** The cost of a chat's message while many wait: storing it, and then taking it through its turn to its reply. */
export async function backlog({ workspace, quick }) {
  const { folder } = await workspace.ourChat();
  const counts = quick ? { few: 100, many: 300 } : { few: 100, some: 1000, many: 10_000 };
  const runs = await interleave(counts, { rounds: quick ? 1 : 7, warmUp: 0 }, async (count) => {
    const host = await startHost({ extensions: [folder] });
    try {
      let release;
      const first = new Promise((resolve) => {
        release = resolve;
      });
      host.script(() => first, ...Array(count).fill("Seen."));
      const storing = await host.call("storing", { count });
      release("Seen.");
      const answering = await host.call("answering");
      assert(host.turns.every(({ text }, index) => text.startsWith(`Message ${index + 1}.`)));
      return storing + answering;
    } finally {
      await host.close();
    }
  });
  const rows = Object.entries(counts).map(([size, count]) => ({
    title: `A chat's message, at a backlog of ${count.toLocaleString("en")} (ms)`,
    samples: { ours: runs[size] },
    targets: size === "few" ? undefined : [atMost(2, runs[size], runs.few, "at 100")],
  }));
  return { rows };
}
