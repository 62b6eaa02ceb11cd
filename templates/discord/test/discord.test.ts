import { checkChannel, startHost, type TestHost } from "golem-agent-sdk/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { messageOf } from "../src/sending.js";
import { BOT, BOT_ROLE, chatWith, DiscordApi, GUILD, OWNER, refusal, TOKEN } from "./discord-api.js";

vi.setConfig({ testTimeout: 120_000 });

const IN_SERVER = { guild_id: GUILD, channel_id: "5000" };

function replyTo(referenced_message: object): object {
  return { type: 19, message_reference: { type: 0 }, referenced_message };
}

function forwardOf(fields: object): object {
  const message = { type: 0, content: "", embeds: [], attachments: [], ...fields };
  return { message_reference: { type: 1 }, message_snapshots: [{ message }] };
}

async function startApi(): Promise<DiscordApi> {
  const api = await DiscordApi.start();
  onTestFinished(() => api.close());
  return api;
}

/** The channel runs as a real process, between the embedded host and a Discord on loopback. */
async function startBot(api: DiscordApi, more: Record<string, string> = {}): Promise<TestHost> {
  const env = { DISCORD_API_URL: api.url, DISCORD_BOT_TOKEN: TOKEN, DISCORD_ALLOWED_USERS: OWNER, ...more };
  const host = await startHost({ env });
  onTestFinished(() => host.close());
  return host;
}

function eventually(check: () => void): Promise<void> {
  return vi.waitFor(check, 30_000);
}

async function contents(api: DiscordApi, count: number): Promise<(string | undefined)[]> {
  await eventually(() => expect(api.sent).toHaveLength(count));
  return api.sent.map(({ content }) => content);
}

test("it keeps the contract of a chat channel", async () => {
  const api = await startApi();
  const host = await startBot(api);
  const checks = await checkChannel(host, {
    owner: OWNER,
    stranger: "2002",
    write: ({ sender, text, isGroup }) =>
      isGroup ? api.receive(`<@${BOT}> ${text}`, sender, IN_SERVER) : api.receive(text, sender),
    sent: () => api.sent.map(({ channel, content = "" }) => ({ to: channel.replace(chatWith(""), ""), text: content })),
    repeat: () => api.repeat(),
    press: (index) => api.press(index),
    attach: ({ name, content }) => api.receive("", OWNER, { attachments: [api.upload(name, content)] }),
    album: (files) =>
      api.receive("", OWNER, { attachments: files.map(({ name, content }) => api.upload(name, content)) }),
    reply: ({ text, quote }) => api.receive(text, OWNER, replyTo(api.store(quote, BOT))),
    forward: (content) => api.receive("", OWNER, forwardOf({ content })),
    command: (name) => api.command(name),
    sentFiles: () =>
      api.uploads.map(({ channel, file }) => ({
        to: channel.replace(chatWith(""), ""),
        name: "",
        content: "",
        ...file,
      })),
    edits: () => api.edits.map(({ content = "" }) => content),
  });
  expect(checks).toHaveLength(17);
  expect(api.called).toEqual(expect.arrayContaining(["POST channels/typing", "POST interactions/press/callback"]));
  expect(host.output()).not.toMatch(/warning|error/i);
});

test("in a server it answers only a mention, with no preview and no ping", async () => {
  const api = await startApi();
  const host = await startBot(api);
  host.script("**Done**, @everyone.");
  api.receive("to somebody else", OWNER, IN_SERVER);
  api.receive(`<@${BOT}> from a webhook`, OWNER, { ...IN_SERVER, webhook_id: "3" });
  api.receive("", OWNER, { type: 6 });
  api.receive(`<@${BOT}> to the bot`, OWNER, IN_SERVER);
  await contents(api, 1);
  expect(api.sent).toEqual([
    { channel: "5000", content: "**Done**, @everyone.", allowed_mentions: { parse: [] }, flags: 4, components: [] },
  ]);
  expect(host.turns).toMatchObject([{ conversation: "discord:5000", text: "to the bot" }]);
});

test("a mention of its own role is a turn, or gets a hint where Discord hides the text", async () => {
  const api = await startApi();
  const host = await startBot(api);
  host.script("Here.");
  api.receive("<@&44> to another role", OWNER, IN_SERVER);
  api.receive(`<@&${BOT_ROLE}> hello`, OWNER, IN_SERVER);
  api.receive("", OWNER, { ...IN_SERVER, mention_roles: [BOT_ROLE] });
  api.receive("", OWNER, { ...IN_SERVER, ...replyTo(api.store("Here.", BOT)) });
  const hint = expect.stringContaining("unless it mentions me as a user");
  expect([await contents(api, 3), host.turns]).toMatchObject([["Here.", hint, hint], [{ text: "hello" }]]);
});

test("a forward brings its embeds and files, and is one turn with the comment after it", async () => {
  const api = await startApi();
  const host = await startBot(api);
  const attachments = [api.upload("voice-message.ogg", "Pay")];
  api.receive(
    "",
    OWNER,
    forwardOf({ embeds: [{ title: "Bill", description: "Pay now." }], attachments, flags: 1 << 13 }),
  );
  api.receive("Is this true?");
  await contents(api, 1);
  expect(host.turns.map(({ text }) => text)).toEqual([
    expect.stringMatching(/^\[The user has forwarded .*"Bill\\nPay now."}\n\[Attached file: .*\.ogg]\nIs this true\?$/),
  ]);
});

test("a voice message is a voice note", async () => {
  const api = await startApi();
  await startBot(api);
  api.receive("", OWNER, { flags: 1 << 13, attachments: [api.upload("voice-message.ogg", "Hello")] });
  expect(await contents(api, 1)).toEqual([expect.stringMatching(/^I cannot listen/)]);
});

test("buttons go in rows of five, and a long label is cut between characters", () => {
  const choices = ["😀".repeat(50), ..."abcdef"];
  const { components } = messageOf("Which?", { choices, buttonId: String, signal: AbortSignal.abort() });
  expect(components).toMatchObject([
    { components: [{ label: `${"😀".repeat(39)}…` }, {}, {}, {}, {}] },
    { components: [{ label: "e" }, { label: "f", custom_id: "6" }] },
  ]);
});

test("direct messages that came while it was down are answered, and those that had an answer are not", async () => {
  const api = await startApi();
  api.store("answered");
  api.store("the answer", BOT, { channel_id: chatWith(OWNER) });
  api.store("too old", OWNER, { timestamp: "2020-01-01T00:00:00Z" });
  api.store("missed");
  api.receive("new");
  const host = await startBot(api);
  await contents(api, 2);
  expect(host.turns.map(({ text }) => text)).toEqual(["missed", "new"]);
});

test("a direct message that it missed is answered, though it has sent something since", async () => {
  const api = await startApi();
  const host = await startBot(api);
  host.script(() => {
    api.store("missed");
    return "To the first.";
  }, "To the second.");
  api.receive("first");
  await contents(api, 1);
  await host.restart();
  expect(await contents(api, 2)).toEqual(["To the first.", "To the second."]);
  expect(host.turns.map(({ text }) => text)).toEqual(["first", "missed"]);
});

test("it outlasts a network error at the start, and a connection that breaks", async () => {
  const api = await startApi();
  api.fail("GET gateway/bot", "disconnect");
  const host = await startBot(api);
  await eventually(() => expect(api.sessions).toBe(1));
  api.hangUp(4000);
  host.script("Here.");
  api.receive("Are you there?");
  expect(await contents(api, 1)).toEqual(["Here."]);
  expect(host.output()).toContain("cannot connect to Discord");
});

test("a reply outlasts a rate limit and a fault, and one that is refused does not block the chat", async () => {
  const api = await startApi();
  const host = await startBot(api);
  api.fail("POST channels/messages", refusal(429, "You are being rate limited."), refusal(502, "Bad Gateway"));
  host.script("first", "second", "third");
  api.receive("one");
  await contents(api, 1);
  api.fail("POST channels/messages", refusal(403, "Missing Permissions"));
  api.receive("two");
  api.receive("three");
  expect(await contents(api, 3)).toEqual(["first", expect.stringContaining("could not be sent"), "third"]);
  expect(host.output()).toContain("Missing Permissions");
});

test.for(["at the start", "later"])("a token that is refused %s ends the process, with the fix", async (when) => {
  const api = await startApi();
  const host = await startBot(api, when === "later" ? {} : { DISCORD_BOT_TOKEN: "a.revoked.token" });
  if (when === "later") await eventually(() => expect(host.output()).toContain("listening as golem"));
  api.hangUp(4004);
  await eventually(() => expect(host.output()).toContain("Discord refuses DISCORD_BOT_TOKEN"));
  await eventually(() => expect(host.registrations()).toEqual([]));
});

test.for([
  ["DISCORD_ALLOWED_USERS", "1001,owner", /numeric user ids, and "owner" is none/],
  ["DISCORD_BOT_TOKEN", `Bot ${TOKEN}`, /must be the token alone/],
  ["DISCORD_API_URL", "127.0.0.1:8081", /must be a URL/],
] as const)("it does not start with %s=%s", async ([name, value, message]) => {
  await expect(startBot(await startApi(), { [name]: value })).rejects.toThrow(message);
});
