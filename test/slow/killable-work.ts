import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { chatExtension, chatService, STATE } from "../support/chat-service.js";
import { lastText, stored, worker } from "../support/later-work.js";
import { ROOT, temporaryFolder, write } from "../support/project.js";
import { eventually, hostFor } from "../support/running.js";
import { seededIntegers } from "../support/seeded.js";

/** The worker and a channel, each in a process that can be killed just before or after a chosen change to the disk. */
export async function killableWork() {
  const service = await chatService();
  const plan = join(write(temporaryFolder(), { plan: "-1", "plan.work": "-1" }), "plan");
  const plans = { "chat-bridge": plan, worker: `${plan}.work` };
  const preload = `--require ${JSON.stringify(join(ROOT, "test/support/killed-at-save.cjs"))}`;
  const host = await hostFor(worker, chatExtension(service), { env: { KILL_PLAN: plan, NODE_OPTIONS: preload } });
  const dead = () => Object.keys(plans).filter((name) => !host.registrations().some((one) => one.name === name));
  const killAfter = (name, moments) => writeFileSync(plans[name], String(moments));
  const isDone = () =>
    stored(host, "events").length + stored(host, "tasks").length === 0 &&
    JSON.parse(readFileSync(join(host.stateDir, STATE), "utf8")).inbox.length === 0 &&
    Object.values(plans).every((file) => readFileSync(file, "utf8") !== "0");

  /** Starts what is killed again, with the next plan, until all is done. Gives the number of kills. */
  async function settle(nextPlan = () => -1) {
    for (let kills = 0; ; ) {
      await eventually(() => expect(dead().length > 0 || isDone()).toBe(true));
      if (dead().length === 0) return kills;
      for (const extension of dead()) {
        kills++;
        killAfter(extension, nextPlan());
        // It may be killed again before it has settled.
        await host
          .restart({ extension, kill: true })
          .catch((error) => expect(error.message).toContain("did not start"));
      }
    }
  }
  host.script("Hello.");
  service.write("Hello.");
  await service.shows("Hello.");
  await settle();
  return { service, host, killAfter, settle };
}

/** Wakes the agent that many times while both are killed at seeded moments, as a sender would that tries until it is answered. */
export async function killsThroughEvents(count) {
  const { service, host, killAfter, settle } = await killableWork();
  host.script(...Array(count).fill(lastText));
  const plans = seededIntegers(200, 1, 16);
  const nextPlan = () => plans.shift();
  killAfter("worker", nextPlan());
  killAfter("chat-bridge", nextPlan());
  const names = Array.from({ length: count }, (_, index) => `e${index}.`);
  let kills = 0;
  for (const [index, text] of names.entries()) {
    const isStored = () =>
      host
        .callAsModel("wake", { text, options: { key: text } })
        .then((result) => !/^(error|unknown tool)/.test(result));
    while (!(await isStored())) kills += await settle(nextPlan);
    if (index % 2 === 1) kills += await settle(nextPlan);
  }
  kills += await settle(nextPlan);
  const namesIn = (texts) => texts.flatMap((text) => text.match(/^e\d+\.$/gm) ?? []);
  expect(namesIn(host.turns.map(({ text }) => text))).toEqual(names);
  expect([...new Set(namesIn(service.texts()))]).toEqual(names);
  return kills;
}
