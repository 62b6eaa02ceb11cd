import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { channelTo } from "../../support/chat-projects.js";
import { chatService, echo, FRIEND, held, OWNER, STRANGER } from "../../support/chat-service.js";
import { checkChat } from "../../support/check-chat.js";
import { hostHere } from "../../support/in-process.js";
import { asAfterKill } from "../../support/launch-here.js";
import { eventually, stopsListening } from "../../support/running.js";

async function start({ env, ...options } = {}) {
  const service = await chatService();
  return { service, host: await hostHere(channelTo(service, options), { env }) };
}

describe("checkChannel", () => {
  const changing = (change) =>
    `listen(receive, stop) { return super.listen((m) => receive({ ...m, ${change} }), stop); }`;
  test.each([
    ["long reply", "send(chat, text, options) { return super.send(chat, text.slice(0, 1000), options); }"],
    ["stranger", changing("isGroup: false")],
    ["group", 'privateChat() { return "elsewhere"; }'],
    ["repeat", changing("id: String(Math.random())")],
  ])("fails a transport with a fault in: %s", async (name, members) => {
    const { service, host } = await start({ members });
    await expect(checkChat(host, service, { timeout: 3000 })).rejects.toThrow(
      `channel "chat" fails the check "${name}"`,
    );
  });

  test.each([
    ["quote", changing("quote: undefined")],
    ["forward", changing("forwardedFrom: undefined, text: m.text.replace('/new', 'new')")],
    ["album", changing("batch: undefined")],
    [
      "sent file",
      "sendFile(chat, file, options) { return super.sendFile(chat, new File(['x'], file.name), options); }",
    ],
    ["commands", changing("text: m.text.replace('/help', 'help')")],
    ["progress", "async send(chat, text, options) { await super.send(chat, text, options); }"],
  ])("fails a transport that loses: %s", async (name, members) => {
    const service = await chatService();
    const host = await hostHere(channelTo(service, { members }), { limits: { chatActivity: 50, chatParts: 200 } });
    // An extension in this process cannot be killed.
    host.restart = async () => {};
    await expect(checkChat(host, service, { timeout: 2000 })).rejects.toThrow(`fails the check "${name}"`);
  });
});

describe("who is admitted", () => {
  test("nobody by default, and a stranger is told their id once, across a restart too", async () => {
    const { service, host } = await start({ env: { CHAT_USERS: "" } });
    service.write("hi");
    await service.shows(`Your user id is ${OWNER}`);
    await eventually(() =>
      expect(readFileSync(join(host.stateDir, "chat-bridge/data/chat/state.json"), "utf8")).toContain(OWNER),
    );
    const later = await asAfterKill(host, [channelTo(service)], { CHAT_USERS: "" });
    service.attach("again", { name: "a", content: "a" });
    service.write("hi", { sender: FRIEND, chat: "group", isGroup: true });
    service.write("hi", { sender: STRANGER });
    await service.shows(STRANGER);
    expect([service.sent.length, host.turns, later.turns, service.downloads]).toEqual([2, [], [], []]);
    expect(host.output()).toContain("chat admits nobody");
  });

  test.each([
    ['users = "1001" as never', "needs a list of ids as its users"],
    ["maxLength = 3", "needs a maxLength of at least 16"],
    ["listen(receive) { return receive({ chat: 1, sender: 1001, text: 'hi' }); }", "needs a message with its id"],
  ])("a channel with %s ends, and says the fix", async (members, message) => {
    const { host } = await start({ members });
    const [{ callback_url }] = host.registrations();
    await stopsListening(callback_url);
    expect(host.output()).toContain(message);
  });
});

describe("replies", () => {
  test("a slow turn shows typing and holds up its own chat alone, and no message is dropped", async () => {
    const { service, host } = await start();
    const slow = held();
    host.script(slow.step, ...Array(31).fill(echo));
    service.write("first");
    for (let index = 0; index < 30; index++) service.write(`n${index}`);
    service.write("meanwhile", { sender: FRIEND });
    await service.shows("re: meanwhile");
    await eventually(() => expect(service.typing).toContain(`dm-${OWNER}`));
    slow.release("re: first");
    await service.shows("re: n29");
    const numbered = Array.from({ length: 30 }, (_, index) => `re: n${index}`);
    expect(service.texts()).toEqual(["re: meanwhile", "re: first", ...numbered]);
    expect(host.turns[0]).toMatchObject({ conversation: `chat:dm-${OWNER}`, channel: "chat" });
  });

  test("the sender hears of all that gives no reply", async () => {
    const { service, host } = await start();
    host.script(new Error("the *model* is down"), " ");
    for (const text of ["one", "two", " ", "x".repeat(2 ** 20)]) service.write(text);
    service.write("/start", { reply: "Welcome." });
    await service.shows("Welcome");
    expect(service.texts()).toEqual([
      "That failed: the \\*model\\* is down",
      "The agent finished without a reply.",
      "I can read only text and files.",
      expect.stringContaining("the host reads only 1 MiB"),
      "Welcome.",
    ]);
    expect(host.turns).toHaveLength(2);
  });

  test("a reply outlasts an outage and a rate limit, and one that is refused does not block the chat", async () => {
    const { service, host } = await start();
    const faults = [{ status: 500 }, { status: 429, retryAfter: 50 }];
    service.refuse = ({ text }) => (text === "re: bad" ? { status: 400 } : faults.shift());
    host.script(echo, echo, echo);
    for (const text of ["one", "bad", "three"]) service.write(text);
    await service.shows("three");
    const unsent = "The reply could not be sent here. The cause is in this channel's log.";
    expect(service.texts()).toEqual(["re: one", unsent, "re: three"]);
    expect(host.output()).toMatch(/is down\. Trying again in 1 s.*again in 0.05 s.*given up: the service refused it/s);
  });
});

test("a model's thinking is not sent, whichever provider left it in", async () => {
  const service = await chatService();
  const host = await hostHere(channelTo(service));
  host.script("<think>They greet me.</think>Good morning.");
  service.write("Hello");
  expect((await service.shows(/morning/)).text).toBe("Good morning.");
});
