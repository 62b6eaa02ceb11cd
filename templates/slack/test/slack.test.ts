import { checkChannel, startHost, type TestHost } from "golem-agent-sdk/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { APP_TOKEN, BOT, BOT_TOKEN, OWNER, SlackApi } from "./slack-api.js";

vi.setConfig({ testTimeout: 120_000 });

const CHANNEL = "C5000";
const PRIVATE = `D${OWNER}`;
const SHARED = { is_share: true, is_msg_unfurl: true, author_name: "A shop" };

async function startApi(): Promise<SlackApi> {
  const api = await SlackApi.start();
  onTestFinished(() => api.close());
  return api;
}

/** The channel runs as a real process, between the embedded host and a Slack on loopback. */
async function startApp(api: SlackApi, more: Record<string, string> = {}): Promise<TestHost> {
  const env = { SLACK_API_URL: api.url, SLACK_BOT_TOKEN: BOT_TOKEN, SLACK_APP_TOKEN: APP_TOKEN };
  const host = await startHost({ env: { ...env, SLACK_ALLOWED_USERS: OWNER, ...more } });
  onTestFinished(() => host.close());
  return host;
}

function eventually(check: () => void): Promise<void> {
  return vi.waitFor(check, 30_000);
}

async function texts(api: SlackApi, count: number): Promise<(string | undefined)[]> {
  await eventually(() => expect(api.sent).toHaveLength(count));
  return api.sent.map(({ text }) => text);
}

test("it keeps the contract of a chat channel", async () => {
  const api = await startApi();
  const checks = await checkChannel(await startApp(api), {
    owner: OWNER,
    stranger: "U2002",
    write: ({ sender, text, isGroup }) =>
      isGroup
        ? api.receive(`<@${BOT}> ${text}`, { user: sender, channel: CHANNEL })
        : api.receive(text, { user: sender }),
    sent: () => api.sent.map(({ channel = "", text = "" }) => ({ to: channel.replace(/^D/, ""), text })),
    repeat: () => api.repeat(),
    press: (index) => api.press(index),
    attach: ({ name, content }) => api.receive("", { subtype: "file_share", files: [api.upload(name, content)] }),
    album: (files) =>
      api.receive("", { subtype: "file_share", files: files.map(({ name, content }) => api.upload(name, content)) }),
    reply: ({ text, quote }) =>
      api.receive(text, { thread_ts: api.store({ channel: PRIVATE, user: BOT, bot_id: "B1", text: quote }).ts }),
    forward: (text) => api.receive("", { attachments: [{ ...SHARED, text }] }),
    command: (name) => api.command(`/${name}`),
    sentFiles: () => api.uploads.map(({ channel, ...file }) => ({ to: channel.replace(/^D/, ""), ...file })),
    edits: () => api.edits.map(({ text = "" }) => text),
  });
  expect(checks).toHaveLength(17);
  expect(api.sent.filter(({ text }) => text?.includes("Your user id"))).toHaveLength(1);
  await eventually(() => expect(api.unacknowledged.size).toBe(0));
});

test("a mention is answered in its thread, formatted, with no preview and no ping", async () => {
  const api = await startApi();
  const host = await startApp(api);
  host.script("**Done**, <!everyone> and [you](!channel).", "Again.");
  const thread = api.receive(`<@${BOT}> is 1 &lt; 2?`, { channel: CHANNEL });
  api.receive(`<@${BOT}> sure?`, { channel: CHANNEL, thread_ts: thread });
  await texts(api, 2);
  expect(api.sent[0]).toEqual({
    channel: CHANNEL,
    thread_ts: thread,
    text: "*Done*, &lt;!everyone&gt; and [you](!channel).",
    unfurl_links: "false",
    unfurl_media: "false",
  });
  const conversation = `slack:${CHANNEL}:${thread}`;
  expect(host.turns).toMatchObject([
    { conversation, text: "is 1 < 2?" },
    { conversation, text: "sure?" },
  ]);
});

test("a message in a direct chat's thread is answered there, files too, in the chat's one conversation", async () => {
  const api = await startApi();
  const host = await startApp(api);
  host.script("Noted.", (messages) => `[Here](${/Attached file: (.+)\]/.exec(messages.at(-1)?.content ?? "")?.[1]})`);
  const thread_ts = api.receive("Dentist on Monday");
  api.receive("Send it back.", { thread_ts, subtype: "file_share", files: [api.upload("card.txt", "Card")] });
  await eventually(() => expect(api.uploads).toMatchObject([{ channel: PRIVATE, thread_ts, content: "Card" }]));
  expect(api.sent.map((message) => message.thread_ts)).toEqual([undefined, thread_ts]);
  expect(host.turns.map(({ conversation }) => conversation)).toEqual([`slack:${PRIVATE}`, `slack:${PRIVATE}`]);
  expect(host.turns[1]?.text).toContain('"Dentist on Monday"');
});

test("the first mention under somebody else's message brings that message, or says that it could not be read", async () => {
  const api = await startApi();
  const host = await startApp(api);
  const post = (text: string): string => api.store({ channel: CHANNEL, user: "U2002", text }).ts;
  const [unread, thread_ts] = [post("hidden"), post(`<@${BOT}> the build is red`)];
  api.fail("conversations.replies", "missing_scope");
  api.receive(`<@${BOT}> why?`, { channel: CHANNEL, thread_ts: unread });
  await texts(api, 1);
  for (const text of ["", "and now?"]) api.receive(`<@${BOT}> ${text}`, { channel: CHANNEL, thread_ts });
  await texts(api, 3);
  expect(host.turns.map(({ text }) => text)).toEqual([
    expect.stringMatching(/could not be read\)"\n\nwhy\?$/),
    expect.stringMatching(/^\[The user replies .*the build is red"$/),
    "and now?",
  ]);
});

test("a command keeps its place before the next message, and needs no request", async () => {
  const api = await startApi();
  const host = await startApp(api);
  api.receive("before");
  await texts(api, 1);
  api.fail("conversations.open", 30);
  api.command("/new");
  api.receive("after");
  await texts(api, 3);
  expect(host.turns[1]).toMatchObject({ conversation: expect.stringContaining("#new-"), text: "after" });
});

test("catching up finds a reply in a thread, and takes no late preview for a forward", async () => {
  const api = await startApi();
  const text = "<https://example.slack.com/archives/C1/p1>";
  const { ts } = api.store({
    channel: PRIVATE,
    user: OWNER,
    text,
    attachments: [{ is_msg_unfurl: true, text: "Theirs" }],
  });
  api.store({ channel: PRIVATE, user: OWNER, text: "in the thread", thread_ts: ts });
  const host = await startApp(api);
  await texts(api, 2);
  expect(host.turns.map((turn) => turn.text)).toEqual([text.slice(1, -1), expect.stringMatching(/in the thread$/)]);
});

test("a comment with what it forwards is one turn, and the preview of a link is left out", async () => {
  const api = await startApi();
  const host = await startApp(api);
  const forwarded = { ...SHARED, text: "Pay now.", files: [api.upload("bill.txt", "100")] };
  api.receive("Is this true?", { attachments: [{ text: "A preview" }, forwarded] });
  await texts(api, 1);
  expect(host.turns.map(({ text }) => text)).toEqual([
    expect.stringMatching(
      /^Is this true\?\n\[The user has forwarded .*"A shop","text":"Pay now."}\n\[Attached file: .*bill.txt]$/,
    ),
  ]);
});

test("a command outside the direct chat says where it works", async () => {
  const api = await startApi();
  await startApp(api);
  for (const channel of [CHANNEL, "DFRIEND"]) api.command("/new", channel);
  await eventually(() =>
    expect(api.ephemeral).toEqual(Array(2).fill(expect.stringContaining("mention me and write /new"))),
  );
  expect(api.sent).toEqual([]);
});

test("after an outage in a busy day, it reads the newest messages", async () => {
  const api = await startApi();
  for (let count = 0; count < 60; count++) {
    api.store({ channel: PRIVATE, user: OWNER, text: "answered" });
    api.store({ channel: PRIVATE, user: BOT, bot_id: "B1", text: "the answer" });
  }
  api.store({ channel: PRIVATE, user: OWNER, text: "missed" });
  const host = await startApp(api);
  await texts(api, 1);
  expect(host.turns).toMatchObject([{ text: "missed" }]);
});

test("an edit, and an app that writes in the owner's name, get no turn", async () => {
  const api = await startApi();
  const host = await startApp(api);
  host.script("Hello.");
  api.receive("edited", { subtype: "message_changed" });
  api.receive("by an app", { bot_id: "B2" });
  api.receive("typed");
  await texts(api, 1);
  expect(host.turns).toMatchObject([{ conversation: `slack:${PRIVATE}`, text: "typed" }]);
});

test("direct messages that came while it was down are answered, and those that had an answer are not", async () => {
  const api = await startApi();
  api.store({ channel: PRIVATE, user: OWNER, text: "answered" });
  api.store({ channel: PRIVATE, user: BOT, bot_id: "B1", text: "the answer" });
  api.store({ channel: PRIVATE, user: OWNER, text: "missed" });
  api.receive("sent again");
  const host = await startApp(api);
  await texts(api, 2);
  expect(host.turns.map(({ text }) => text)).toEqual(["missed", "sent again"]);
});

test("a direct message that it missed is answered, though it has sent something since", async () => {
  const api = await startApi();
  const host = await startApp(api);
  host.script(() => {
    api.store({ channel: PRIVATE, user: OWNER, text: "missed" });
    return "To the first.";
  }, "To the second.");
  api.receive("first");
  await texts(api, 1);
  await host.restart();
  expect(await texts(api, 2)).toEqual(["To the first.", "To the second."]);
  expect(host.turns.map(({ text }) => text)).toEqual(["first", "missed"]);
});

test("an audio clip is a voice note", async () => {
  const api = await startApi();
  await startApp(api);
  api.receive("", {
    subtype: "file_share",
    files: [{ ...api.upload("audio_message.m4a", "Hello"), subtype: "slack_audio" }],
  });
  expect(await texts(api, 1)).toEqual([expect.stringMatching(/^I cannot listen/)]);
});

test("the token goes to no file's address but Slack's", async () => {
  const [api, elsewhere] = [await startApi(), await startApi()];
  await startApp(api);
  api.receive("", { subtype: "file_share", files: [elsewhere.upload("plan", "It would be given for the token.")] });
  expect(await texts(api, 1)).toEqual(["plan was not saved: it is not kept by Slack."]);
});

test("it connects again when asked to, and through a network error", async () => {
  const api = await startApi();
  const host = await startApp(api);
  await eventually(() => expect(api.connections).toBe(1));
  api.fail("apps.connections.open", { disconnect: true });
  api.askToReconnect();
  await eventually(() => expect(api.connections).toBe(2));
  host.script("Here.");
  api.receive("Are you there?");
  expect(await texts(api, 1)).toEqual(["Here."]);
  expect(host.output()).toContain("cannot connect to Slack");
});

test("a reply outlasts a rate limit and a fault, and one that is refused does not block the chat", async () => {
  const api = await startApi();
  const host = await startApp(api);
  api.fail("chat.postMessage", 1, "internal_error");
  host.script("first", "second", "third");
  api.receive("one");
  await texts(api, 1);
  api.fail("chat.postMessage", "restricted_action");
  api.receive("two");
  api.receive("three");
  expect(await texts(api, 3)).toEqual(["first", expect.stringContaining("could not be sent"), "third"]);
  expect(host.output()).toContain("Slack asks to slow down. Trying again in 1 s");
});

test.for([
  ["SLACK_BOT_TOKEN", "xoxb-revoked"],
  ["SLACK_APP_TOKEN", "xapp-revoked"],
] as const)("a wrong %s ends the process, with the fix", async ([name, value]) => {
  const host = await startApp(await startApi(), { [name]: value });
  await eventually(() => expect(host.output()).toContain(`Slack refuses ${name} (invalid_auth)`));
  await eventually(() => expect(host.registrations()).toEqual([]));
  expect(host.output()).not.toContain(value);
});

test.for([
  ["SLACK_ALLOWED_USERS", "@owner", /member ids such as U012AB3CD, and "@owner" is none/],
  ["SLACK_BOT_TOKEN", "xapp-the-other-one", /SLACK_BOT_TOKEN must be the token alone, which starts with xoxb-/],
  ["SLACK_API_URL", "127.0.0.1:8081", /must be a URL/],
] as const)("it does not start with %s=%s", async ([name, value, message]) => {
  await expect(startApp(await startApi(), { [name]: value })).rejects.toThrow(message);
});
