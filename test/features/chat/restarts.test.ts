import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { chatExtension, chatService, echo, FRIEND, held, OWNER } from "../../support/chat-service.js";
import { ROOT, temporaryFolder, write } from "../../support/project.js";
import { eventually, hostFor } from "../../support/running.js";
import { seededIntegers } from "../../support/seeded.js";

const CONVERSATION = `chat:dm-${OWNER}`;
const STATE = "chat-bridge/data/chat/state.json";
const stateOf = (folder) => JSON.parse(readFileSync(join(folder, STATE), "utf8"));

/** Two paragraphs, which make two pieces. */
const piecesFor = (text) => ["a", "b"].map((part) => `${text} ${part.repeat(20)}`);
const withoutRepeats = (texts) => texts.filter((text, index) => text !== texts[index - 1]);

async function killable() {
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
  const { service, host, runUntilKilled, killAfter } = await killable();
  const texts = (sender) => Array.from({ length: 6 }, (_, index) => `${sender}-${index}`);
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
  expect(kills).toBeGreaterThan(5);
  for (const sender of [OWNER, FRIEND]) {
    const own = (text) => text.startsWith(sender);
    expect(host.turns.map(({ text }) => text).filter(own)).toEqual(texts(sender));
    expect(withoutRepeats(service.texts().filter(own))).toEqual(texts(sender).flatMap(piecesFor));
  }
}, 120_000);

test.each([true, false])("a running turn is read again after a restart (kill: %s)", async (kill) => {
  const service = await chatService();
  const host = await hostFor(chatExtension(service));
  const slow = held();
  host.script(slow.step, echo);
  const first = service.write("first");
  service.write("second");
  await eventually(() => expect([host.modelRequests.length, service.unacknowledged]).toEqual([1, []]));
  await host.restart({ kill });
  service.offer(first);
  slow.release("at last");
  await service.shows("second");
  expect([service.texts(), host.turns.length]).toEqual([["at last", "re: second"], 2]);
  expect(host.output()).toBe("");
});

test("a turn that died with the host is told to the person, and the next message is answered", async () => {
  const service = await chatService();
  const [folder, env] = [chatExtension(service), { GOLEM_STATE_DIR: temporaryFolder() }];
  const first = await hostFor(folder, { env });
  first.script(held().step);
  service.write("first");
  service.write("second");
  await eventually(() => expect(stateOf(env.GOLEM_STATE_DIR).inbox).toMatchObject([{ turn: expect.any(String) }, {}]));
  await first.close();
  const second = await hostFor(folder, { env });
  await eventually(() => expect(service.sent).toHaveLength(2));
  expect(service.texts()[0]).toContain("stopped before it answered this");
  expect(second.turns.map(({ text }) => text)).toEqual(["second"]);
});

describe("a stored state", () => {
  /** Starts the channel on a state, once `before` has had the host to itself. */
  async function resume(inbox, before, options) {
    const service = await chatService();
    const host = await hostFor(chatExtension(service, options));
    await before(host, (text) => host.client.postTurn(CONVERSATION, "chat", text));
    const pending = inbox.map((message) => ({ chat: `dm-${OWNER}`, sender: OWNER, ...message }));
    write(host.stateDir, { [STATE]: { format: 1, inbox: pending, seen: [], strangers: [], questions: [] } });
    await host.restart({ kill: true });
    return { service, host };
  }

  test("whose turn the host has forgotten finds that turn's reply in the conversation", async () => {
    const { service, host } = await resume(
      [{ text: "same", postedAfter: 2, turn: "forgotten" }],
      async (host, post) => {
        host.script("earlier", { call: "missing" }, "the one", "later");
        for (const text of ["same", "same", "other"]) await post(text);
        for (const _ of [1, 2, 3]) await host.nextTurn();
      },
    );
    await service.shows(/./);
    expect([service.texts(), host.turns.length]).toEqual([["the one"], 3]);
  });

  test("whose turn waits behind another's does not post it again", async () => {
    const slow = held();
    const { service, host } = await resume([{ text: "mine", postedAfter: 1 }], async (host, post) => {
      host.script(slow.step, echo);
      for (const text of ["a reminder's prompt", "mine"]) await post(text);
    });
    // Longer than the channel takes to decide that an idle conversation never got the turn.
    await sleep(2500);
    slow.release("done");
    await service.shows("re: mine");
    expect(host.turns).toHaveLength(2);
  });

  test("gives no turn to somebody who is no longer admitted", async () => {
    const { service, host } = await resume([{ text: "theirs", sender: "9" }, { text: "mine" }], (host) =>
      host.script(echo),
    );
    await service.shows("re: mine");
    expect(host.turns).toHaveLength(1);
  });

  test("waits for a channel that learns its users as it connects", async () => {
    const members = `users = [];
      async listen(receive, stop) {
        await new Promise((resolve) => setTimeout(resolve, 300));
        this.users = ["${OWNER}"];
        return super.listen(receive, stop);
      }`;
    const { service } = await resume([{ text: "a" }, { text: "b" }], (host) => host.script(echo, echo), { members });
    await eventually(() => expect(service.texts()).toEqual(["re: a", "re: b"]));
  });

  test("of format 1 opens whole", async () => {
    const service = await chatService();
    const stored = readFileSync(join(ROOT, "test/fixtures/chat-state-format-1.json"));
    const host = await hostFor(chatExtension(service), {
      env: { GOLEM_STATE_DIR: write(temporaryFolder(), { [STATE]: stored }) },
    });
    service.offer({ id: "seen", chat: `dm-${OWNER}`, sender: OWNER, text: "again" });
    service.write("hi", { sender: "2002" });
    service.write("m #4821");
    await service.shows("no longer open");
    await service.shows("not a language model");
    expect(service.texts().filter((text) => !text.includes("no longer open"))).toEqual([
      "the rest of a reply",
      expect.stringContaining("stopped before it answered"),
      expect.stringContaining("not a language model"),
    ]);
    expect(host.turns.map(({ text }) => text)).toEqual(["waiting"]);
  });

  test.each([
    ['{"format":2}', "has format 2, which a newer release wrote"],
    ['{"format":1,"inbox":[', "is damaged. Move it away"],
  ])("such as %s is left alone, with a message", async (stored, message) => {
    const state = write(temporaryFolder(), { [STATE]: stored });
    const host = await hostFor(chatExtension(await chatService()), { env: { GOLEM_STATE_DIR: state } });
    await eventually(() => expect(host.output()).toContain(message));
    expect(readFileSync(join(state, STATE), "utf8")).toBe(stored);
  });
});
