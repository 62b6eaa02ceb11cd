import { startHost, type TestHost } from "golem-agent-sdk/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { BotApi, OWNER, refusal, TOKEN } from "./bot-api.js";

vi.setConfig({ testTimeout: 60_000 });

const GROUP = -5000;
const FRIEND = 1002;
const STRANGER = 2002;

async function startApi(): Promise<BotApi> {
  const api = await BotApi.start();
  onTestFinished(() => api.close());
  return api;
}

/** The channel runs as a real process, between the embedded host and a Bot API on loopback. */
async function startBot(api: BotApi, env: Record<string, string> = {}): Promise<TestHost> {
  const host = await startHost({
    env: {
      TELEGRAM_API_URL: api.url,
      TELEGRAM_BOT_TOKEN: TOKEN,
      TELEGRAM_ALLOWED_USERS: `${OWNER}, ${FRIEND}`,
      ...env,
    },
  });
  onTestFinished(() => host.close());
  return host;
}

async function start(): Promise<{ api: BotApi; host: TestHost }> {
  const api = await startApi();
  return { api, host: await startBot(api) };
}

function eventually(check: () => void): Promise<void> {
  return vi.waitFor(check, 30_000);
}

async function delivered(api: BotApi, count: number): Promise<(string | undefined)[]> {
  await eventually(() => expect(api.sent).toHaveLength(count));
  return api.sent.map(({ text }) => text);
}

/** A reply that the model gives only on `release`. */
function held(): { step: () => Promise<string>; release: (reply: string) => void } {
  let release = (_reply: string): void => {};
  const reply = new Promise<string>((resolve) => {
    release = resolve;
  });
  return { step: () => reply, release };
}

describe("conversations", () => {
  test("a message becomes a turn, and the reply goes back as plain text", async () => {
    const { api, host } = await start();
    host.script("2 * 3 is <b>6");
    api.receive("What is 2 * 3?");
    await delivered(api, 1);
    expect(api.sent).toEqual([{ chat_id: OWNER, text: "2 * 3 is <b>6", link_preview_options: { is_disabled: true } }]);
    expect(host.turns).toMatchObject([{ conversation: "telegram:1001", channel: "telegram", text: "What is 2 * 3?" }]);
  });

  test("a topic is a conversation of its own, and a thread of replies is not", async () => {
    const { api, host } = await start();
    host.script("in the topic", "in the group");
    api.receive("one", { chat: GROUP, is_topic_message: true, message_thread_id: 7 });
    await delivered(api, 1);
    api.receive("two", { chat: GROUP, user: FRIEND, message_thread_id: 8 });
    await delivered(api, 2);
    await eventually(() => expect(api.typing).toHaveLength(2));
    expect(host.turns.map(({ conversation }) => conversation)).toEqual(["telegram:-5000:7", "telegram:-5000"]);
    for (const calls of [api.sent, api.typing])
      expect(calls.map((call) => call.message_thread_id)).toEqual([7, undefined]);
  });

  test("a slow turn keeps typing, and holds up its own chat alone", async () => {
    const { api, host } = await start();
    const slow = held();
    host.script(slow.step, "for the friend", "second reply");
    api.receive("first");
    api.receive("second");
    await eventually(() => expect(host.modelRequests).toHaveLength(1));
    api.receive("meanwhile", { user: FRIEND });
    await delivered(api, 1);
    await eventually(() => expect(api.typing.filter(({ chat_id }) => chat_id === OWNER).length).toBeGreaterThan(1));
    slow.release("first reply");
    expect(await delivered(api, 3)).toEqual(["for the friend", "first reply", "second reply"]);
    expect(host.turns.map(({ text }) => text)).toEqual(["first", "meanwhile", "second"]);
  });

  test("a 6,000-character reply arrives whole and in order, through a 429", async () => {
    const { api, host } = await start();
    const long = Array.from({ length: 1200 }, (_, index) => `${1000 + index} `).join("");
    host.script(long, "next");
    api.fail("sendMessage", refusal(429, "Too Many Requests", 2));
    api.receive("Count.");
    api.receive("And then?");
    expect((await delivered(api, 3)).join("")).toBe(`${long}next`);
    expect(host.output()).toContain('429 "Too Many Requests". Trying again in 2 s');
  });

  test("the sender hears of a failed turn, an empty reply and a photo", async () => {
    const { api, host } = await start();
    host.script(new Error("the model is down"), "");
    api.receive("one");
    api.receive("two");
    api.receive(undefined, { forum_topic_closed: {} });
    api.receive(undefined, { photo: [{ file_id: "p" }] });
    expect(await delivered(api, 3)).toEqual([
      "That failed: the model is down",
      "The agent finished without a reply.",
      "I can read only text messages.",
    ]);
  });
});

describe("access", () => {
  test("anyone else is told their id, in a group too, and the agent hears nothing", async () => {
    const { api, host } = await start();
    api.receive("hello", { user: STRANGER });
    api.receive("hello", { user: STRANGER, chat: GROUP });
    expect(await delivered(api, 2)).toEqual(Array(2).fill(expect.stringContaining(`Your user id is ${STRANGER}`)));
    expect(host.turns).toEqual([]);
  });

  test("an anonymous message is refused, though its stand-in id is on the list", async () => {
    const { api, host } = await start();
    api.receive("hello", { chat: GROUP, sender_chat: { id: GROUP, type: "supergroup" } });
    expect(await delivered(api, 1)).toEqual([expect.stringContaining("Write from your own account")]);
    expect(host.turns).toEqual([]);
  });

  test.for([
    ["TELEGRAM_ALLOWED_USERS", "", /required settings are missing:\s+TELEGRAM_ALLOWED_USERS/],
    ["TELEGRAM_ALLOWED_USERS", "1001,@owner", /numeric user ids, and "@owner" is none/],
    ["TELEGRAM_BOT_TOKEN", `bot${TOKEN}`, /must be the token alone/],
    ["TELEGRAM_API_URL", "127.0.0.1:8081", /must be a URL/],
  ] as const)("does not start with %s=%s", async ([name, value, message]) => {
    await expect(startBot(await startApi(), { [name]: value })).rejects.toThrow(message);
  });
});

describe("trouble", () => {
  test("a wrong token ends the process, with the fix", async () => {
    const host = await startBot(await startApi(), { TELEGRAM_BOT_TOKEN: "999:revoked-token" });
    await eventually(() => expect(host.registrations()).toEqual([]));
    expect(host.output()).toContain("Telegram refuses TELEGRAM_BOT_TOKEN");
    expect(host.output()).not.toContain("revoked-token");
  });

  test("a 409 while polling is backed off", async () => {
    const api = await startApi();
    api.fail("getUpdates", refusal(409, "Conflict"), refusal(409, "Conflict"));
    const host = await startBot(api);
    host.script("Here.");
    api.receive("Are you there?");
    expect(await delivered(api, 1)).toEqual(["Here."]);
    expect(host.output()).toMatch(/409 .*another program.* in 1 s\.\n.*409 .* in 2 s\./);
  });

  test("network errors are outlasted, and the token in their URL is not printed", async () => {
    const api = await startApi();
    for (const method of ["getMe", "getUpdates", "sendChatAction", "sendMessage"]) api.fail(method, "disconnect");
    const host = await startBot(api);
    host.script("Here.");
    api.receive("Are you there?");
    expect(await delivered(api, 1)).toEqual(["Here."]);
    expect(host.output().match(/network error \(ECONNRESET\)/g)).toHaveLength(3);
    expect(host.output()).not.toContain("only-for-tests");
  });

  test("a reply that Telegram refuses is reported, and the chat goes on", async () => {
    const { api, host } = await start();
    api.fail("sendMessage", refusal(403, "Forbidden: bot was blocked by the user"));
    host.script("lost", "found");
    api.receive("one");
    api.receive("two");
    expect(await delivered(api, 1)).toEqual(["found"]);
    await eventually(() => expect(host.output()).toContain("bot was blocked by the user"));
  });

  test("a stop tells those who wait, and leaves no message to be run twice", async () => {
    const api = await startApi();
    // The second poll, which would confirm the two messages, fails, so only the stop can do it.
    api.fail("getUpdates", undefined, refusal(429, "Too Many Requests", 600));
    const host = await startBot(api);
    host.script(held().step);
    api.receive("first");
    api.receive("second");
    await eventually(() => expect(host.modelRequests).toHaveLength(1));
    await eventually(() => expect(host.output()).toContain("Trying again in 600 s"));
    expect(api.unconfirmed).toHaveLength(2);
    await host.close();
    expect(api.sent.map(({ text }) => text)).toEqual([
      expect.stringContaining("stopped before the reply came"),
      expect.stringContaining("stopped before I read this"),
    ]);
    expect(api.unconfirmed).toEqual([]);
    expect(host.output()).not.toContain("channel telegram failed");
  });
});
