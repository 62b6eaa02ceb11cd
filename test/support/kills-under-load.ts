import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { eventually, hostFor, launch } from "./running.js";
import { seededIntegers } from "./seeded.js";
import { repeatsIn, witness } from "./witness.js";

/** Ends and restarts an extension under load, at seeded moments, and checks that no call is lost or run twice. */
export async function killUnderLoad(signal, times) {
  const host = await hostFor();
  const { folder, journal } = witness();
  const first = await launch(host, folder);
  const outcomes = [];
  let busy = true;
  let sent = 0;
  async function work(id, milliseconds) {
    outcomes.push({ id, outcome: await host.call("work", { id, milliseconds }).catch((error) => error) });
  }
  const callers = Array.from({ length: 8 }, async () => {
    while (busy) await work(sent++, 20);
  });
  const succeeded = () => outcomes.filter(({ id, outcome }) => outcome === `worked ${id}`);
  async function underLoad() {
    const before = succeeded().length;
    await eventually(() => expect(succeeded().length).toBeGreaterThan(before + 20));
  }

  try {
    let { child } = first;
    for (const moment of seededIntegers(times, 0, 100)) {
      await underLoad();
      if (signal === "SIGKILL") {
        // The callers keep in step, so a kill may find all of them between two calls.
        const id = sent++;
        callers.push(work(id, 60_000));
        await eventually(() => expect(journal()).toContain(`started ${id}`));
      }
      await sleep(moment);
      child.kill(signal);
      await child;
      ({ child } = await launch(host, folder));
    }
    await underLoad();
  } finally {
    busy = false;
  }
  await Promise.all(callers);

  expect(repeatsIn(journal())).toEqual([]);
  const failed = outcomes.filter(({ id, outcome }) => outcome !== `worked ${id}`);
  for (const { outcome } of failed) expect(outcome).toMatchObject({ kind: "unavailable" });
  const cutShort = failed.filter(({ id }) => journal().includes(`started ${id}`));
  // SIGTERM lets a call that has begun finish.
  expect(cutShort.length > 0).toBe(signal === "SIGKILL");
}
