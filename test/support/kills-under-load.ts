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
  const callers = Array.from({ length: 8 }, async () => {
    while (busy) {
      const id = sent++;
      outcomes.push({ id, outcome: await host.call("work", { id, milliseconds: 20 }).catch((error) => error) });
    }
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
