import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "golem-agent-sdk";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { channelTo } from "../../support/chat-projects.js";
import { chatService, echo, held, OWNER, STATE, stateOf } from "../../support/chat-service.js";
import { hostHere } from "../../support/in-process.js";
import { ROOT, temporaryFolder, write } from "../../support/project.js";
import { eventually, post } from "../../support/running.js";

const CONVERSATION = `chat:dm-${OWNER}`;
test("a running turn is read again after a restart", async () => {
  const service = await chatService();
  const host = await hostHere(channelTo(service));
  const slow = held();
  host.script(slow.step, echo);
  const first = service.write("first");
  service.write("second");
  await eventually(() => expect([host.modelRequests.length, service.unacknowledged]).toEqual([1, []]));
  await host.restart();
  service.offer(first);
  slow.release("at last");
  await service.shows("second");
  expect([service.texts(), host.turns.length]).toEqual([["at last", "re: second"], 2]);
  expect(host.output()).toBe("");
});

test("a turn that died with the host is told to the person, and the next message is answered", async () => {
  const service = await chatService();
  const [folder, env] = [channelTo(service), { GOLEM_STATE_DIR: temporaryFolder() }];
  const first = await hostHere(folder, { env });
  first.script(held().step);
  service.write("first");
  service.write("second");
  await eventually(() => expect(stateOf(env.GOLEM_STATE_DIR).inbox).toMatchObject([{ turn: expect.any(String) }, {}]));
  await first.close();
  const second = await hostHere(folder, { env });
  await eventually(() => expect(service.sent).toHaveLength(2));
  expect(service.texts()[0]).toContain("stopped before it answered this");
  expect(second.turns.map(({ text }) => text)).toEqual(["second"]);
});

describe("a stored state", () => {
  /** Starts the channel on a state, once `before` has had the host to itself. */
  async function resume(inbox, before, options) {
    const service = await chatService();
    const host = await hostHere(channelTo(service, options));
    await before(host, (text) => host.client.postTurn(CONVERSATION, "chat", text));
    const pending = inbox.map((message) => ({ chat: `dm-${OWNER}`, sender: OWNER, ...message }));
    write(host.stateDir, { [STATE]: { format: 1, inbox: pending, seen: [], strangers: [], questions: [] } });
    await host.restart();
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
    // Two looks make the channel decide that an idle conversation never got the turn.
    const looks = vi.spyOn(Client.prototype, "conversation");
    onTestFinished(() => looks.mockRestore());
    await eventually(() => expect(looks.mock.calls.length).toBeGreaterThan(2));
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
    const host = await hostHere(channelTo(service), {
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

  test("of format 2 opens whole, with its events and what was told", async () => {
    const service = await chatService();
    const stored = readFileSync(join(ROOT, "test/fixtures/chat-state-format-2.json"));
    const host = await hostHere(channelTo(service), {
      env: { GOLEM_STATE_DIR: write(temporaryFolder(), { [STATE]: stored }) },
    });
    await service.shows("cellar");
    const { taken, inbox } = JSON.parse(stored.toString());
    await post(host, "/v1/user", { kind: "wake", line: taken[0].line, events: inbox[0].events });
    service.write("last");
    await eventually(() => expect(host.turns.at(-1).text).toBe("last"));
    expect(host.turns.map(({ text }) => text)).toEqual([
      expect.stringMatching(/"The parcel has come."\n\n\[Event from home .*\nA leak!\n.*cellar/),
      "last",
    ]);
  });

  test("with a waiting message of format 1 opens whole, in order, and runs one that is in both places once", async () => {
    const service = await chatService();
    const stored = readFileSync(join(ROOT, "test/fixtures/chat-waiting-format-1.json"), "utf8");
    const inbox = [9, 5].map((number) => ({ chat: `dm-${OWNER}`, sender: OWNER, text: `n${number}`, number }));
    const folder = write(temporaryFolder(), {
      [STATE]: { format: 2, inbox, seen: [], strangers: [], questions: [] },
      [join(STATE, "../waiting/7.json")]: stored,
      [join(STATE, "../waiting/9.json")]: { format: 1, ...inbox[0] },
    });
    const host = await hostHere(channelTo(service), { env: { GOLEM_STATE_DIR: folder } });
    service.write("last");
    await eventually(() => expect(service.sent).toHaveLength(4));
    expect(host.turns.map(({ text }) => text)).toEqual(["n5", "set aside", "n9", "last"]);
    expect(service.sent[1].thread).toBe("t");
  });

  test("of format 1 with a long backlog loses none of it", async () => {
    const texts = Array.from({ length: 50 }, (_, index) => `n${index}`);
    const { service, host } = await resume(
      texts.map((text) => ({ text })),
      (host) => host.script(...texts.map(() => echo)),
    );
    await service.shows("re: n10");
    await host.restart();
    await service.shows("re: n49");
    expect(host.turns.map(({ text }) => text)).toEqual(texts);
  });

  test.each([
    ['{"format":3}', "has format 3, which a newer release wrote"],
    ['{"format":1,"inbox":[', "is damaged. Move it away"],
  ])("such as %s is left alone, with a message", async (stored, message) => {
    const state = write(temporaryFolder(), { [STATE]: stored });
    const host = await hostHere(channelTo(await chatService()), { env: { GOLEM_STATE_DIR: state } });
    await eventually(() => expect(host.output()).toContain(message));
    expect(readFileSync(join(state, STATE), "utf8")).toBe(stored);
  });
});
