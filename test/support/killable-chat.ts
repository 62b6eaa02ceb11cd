import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { ROOT, temporaryFolder, write } from "../support/project.js";
import { eventually, hostFor } from "../support/running.js";
import { chatExtension, chatService, FRIEND, OWNER, stateOf } from "./chat-service.js";
import { seededIntegers } from "./seeded.js";

/** Two paragraphs, which make two pieces. */
export const piecesFor = (text) => ["a", "b"].map((part) => `${text} ${part.repeat(20)}`);
export const withoutRepeats = (texts) => texts.filter((text, index) => text !== texts[index - 1]);

/** A channel in a process that can be killed just before or after a chosen save. */
export async function killable() {
  const service = await chatService();
  const plan = join(write(temporaryFolder(), { plan: "0" }), "plan");
  const preload = `--require ${JSON.stringify(join(ROOT, "test/support/killed-at-save.cjs"))}`;
  const host = await hostFor(chatExtension(service, { members: "maxLength = 40" }), {
    env: { KILL_PLAN: plan, NODE_OPTIONS: preload },
  });
  host.script(...Array(100).fill((messages) => piecesFor(messages.at(-1).content).join("\n\n")));
  const isDead = () => host.registrations().length === 0;
  const isDone = () => service.unacknowledged.length === 0 && stateOf(host.stateDir).inbox.length === 0;
  /** Gives whether it was killed before it had answered all. */
  async function runUntilKilled() {
    await eventually(() => expect(isDead() || (isDone() && readFileSync(plan, "utf8") !== "0")).toBe(true));
    return isDead();
  }
  return { service, host, runUntilKilled, killAfter: (moments) => writeFileSync(plan, String(moments)) };
}

/** Has two people write that many messages each, and checks every turn and reply. Gives the number of kills. */
export async function killsThroughBusyChats(length) {
  const { service, host, runUntilKilled, killAfter } = await killable();
  const texts = (sender) => Array.from({ length }, (_, index) => `${sender}-${index}`);
  const plans = seededIntegers(100, 1, 24);
  killAfter(plans.shift());
  for (const index of texts("").keys())
    for (const sender of [OWNER, FRIEND]) service.write(texts(sender)[index], { sender });
  let kills = 0;
  for (; await runUntilKilled(); kills++) {
    killAfter(plans.shift());
    // It may be killed again before it has settled.
    await host.restart({ kill: true }).catch((error) => expect(error.message).toContain("did not start"));
  }
  for (const sender of [OWNER, FRIEND]) {
    const own = (text) => text.startsWith(sender);
    expect(host.turns.map(({ text }) => text).filter(own)).toEqual(texts(sender));
    expect(withoutRepeats(service.texts().filter(own))).toEqual(texts(sender).flatMap(piecesFor));
  }
  return kills;
}
