import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { killable, killsThroughBusyChats, piecesFor, withoutRepeats } from "../support/killable-chat.js";

test("a message is answered, in one turn, whichever save a SIGKILL comes just before or after", async () => {
  const { service, host, runUntilKilled, killAfter } = await killable();
  const repeatedAt = [];
  let moment = 1;
  for (; ; moment++) {
    const text = `m${moment}`;
    killAfter(moment);
    service.write(text);
    if (!(await runUntilKilled())) break;
    killAfter(-1);
    await host.restart({ kill: true });
    expect(await runUntilKilled()).toBe(false);
    const replies = service.texts().filter((reply) => reply.startsWith(`${text} `));
    expect(withoutRepeats(replies), `moment ${moment}`).toEqual(piecesFor(text));
    if (replies.length > 2) repeatedAt.push(moment);
  }
  // It saves a message when it is stored, about to be posted, posted, answered, after each piece, and when it is done.
  expect(moment).toBe(15);
  expect(host.turns.map(({ text }) => text)).toEqual(Array.from({ length: 15 }, (_, index) => `m${index + 1}`));
  // The one window: a piece has been sent, and that is not yet saved.
  expect(repeatedAt).toEqual([9, 11]);
  expect(readdirSync(join(host.stateDir, "chat-bridge/data/chat"))).toEqual(["state.json"]);
}, 120_000);

test("two busy chats lose nothing and keep their order, through kills at seeded moments", async () => {
  expect(await killsThroughBusyChats(6)).toBeGreaterThan(5);
}, 120_000);
