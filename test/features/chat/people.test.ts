import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { channelTo, personal } from "../../support/chat-projects.js";
import { chatService, FRIEND, held, OWNER } from "../../support/chat-service.js";
import { serve } from "../../support/fake-host.js";
import { hostHere } from "../../support/in-process.js";
import { launchHere } from "../../support/launch-here.js";
import { extension } from "../../support/project.js";
import { eventually, post } from "../../support/running.js";

const GROUP = { chat: "group", isGroup: true };
const lastResult = (messages) => `result: ${messages.at(-1).content}`;

async function start({ env, tools = personal } = {}) {
  const service = await chatService();
  return { service, host: await hostHere(tools, channelTo(service), { env, limits: { chatStart: 1000 } }) };
}

/** Leaves a turn running in the conversation that `begin` writes to. */
async function whileTurnRuns(host, begin) {
  const other = held();
  host.script(other.step);
  const asked = host.modelRequests.length;
  begin();
  await eventually(() => expect(host.modelRequests.length).toBeGreaterThan(asked));
  return () => other.release("released");
}

test.each([
  ["tell", "told"],
  ["confirm", "false"],
  ["where", `chat:dm-${FRIEND}`],
])("a friend's %s becomes a task while another turn runs, and so reaches the friend alone", async (call, result) => {
  const { service, host } = await start();
  const release = await whileTurnRuns(host, () => service.write("Wait."));
  host.script({ call, args: call === "where" ? {} : { text: "Delete my diary?" } }, lastResult, () => "It is over.");
  service.write("Go.", { sender: FRIEND });
  expect((await service.shows("result")).text).toContain("goes on as task");
  if (call === "confirm") service.press(await service.shows("diary"), 1, { sender: FRIEND });
  await service.shows("It is over.");
  expect((await host.nextTask()).text).toContain(result);
  expect(new Set(service.sent.map(({ chat }) => chat))).toEqual(new Set([`dm-${FRIEND}`]));
  expect(service.texts().filter((text) => text.includes("diary"))).toHaveLength(call === "where" ? 0 : 1);
  release();
});

test("a message reaches nobody when not even its task's id shows whose it is", async () => {
  const { service, host } = await start();
  const releases = [await whileTurnRuns(host, () => service.write("Wait."))];
  releases.push(await whileTurnRuns(host, () => service.write("Wait.", { sender: FRIEND })));
  expect(await host.callAsModel("tell", { text: "Delete my diary?" })).toContain("goes on as task");
  for (const release of releases) release();
  expect((await host.nextTask()).text).toContain("it is not known whose conversation this is");
  expect(await service.shows("not known which user began it")).toMatchObject({ chat: `dm-${OWNER}` });
  expect([...service.texts(), ...host.turns.map(({ text }) => text)].join()).not.toMatch(/diary|whose conversation/);
});

test("a task's question, also through another extension, is for who began its turn and not a later one", async () => {
  const source = `import { remoteTool } from "golem-agent-sdk";
let go = () => {};
export const tools = {
  /** @background */
  async later() {
    await new Promise<void>((resolve) => (go = resolve));
    return remoteTool("confirm").call({ text: "Delete?" });
  },
  go: () => go(),
};`;
  const service = await chatService();
  const host = await hostHere(personal, extension(source, { golem: { uses: ["confirm"] } }), channelTo(service));
  host.script({ call: "later" }, "Begun.");
  service.write("Go.", { ...GROUP, sender: FRIEND });
  await service.shows("Begun.");
  const inPrivate = await whileTurnRuns(host, () => service.write("Wait."));
  const inGroup = await whileTurnRuns(host, () => service.write("Wait.", GROUP));
  await host.call("go");
  const question = await service.shows("Delete");
  expect(question.chat).toBe("group");
  service.press(question, 0, GROUP);
  await service.shows("for somebody else");
  service.press(question, 1, { ...GROUP, sender: FRIEND });
  expect(await host.nextTask()).toMatchObject({ state: "done", text: "false" });
  inPrivate();
  inGroup();
});

test.each([
  ["is the only user", { CHAT_USERS: OWNER }, GROUP],
  ["has all the turns that run", {}, {}],
])("an owner who %s gets the message, though it is not known which turn called", async (_, env, where) => {
  const { service, host } = await start({ env });
  const release = await whileTurnRuns(host, () => service.write("Wait.", where));
  host.script({ call: "tell", args: { text: "Hello." } }, "done");
  await host.send("Go.", { conversation: "page", channel: "web" });
  expect(service.sent).toMatchObject([{ chat: `dm-${OWNER}`, text: "Hello." }]);
  release();
});

test("a message that a friend's chat refuses, or that their call sends after its end, does not go to the owner", async () => {
  const source = `import { user } from "golem-agent-sdk";
export const tools = {
  now: () => user.tell("Private."),
  later: () => void setTimeout(() => user.tell("Private.").catch((error) => console.log(error.kind))),
};`;
  const { service, host } = await start({ tools: extension(source) });
  service.refuse = ({ chat, text }) => (chat === `dm-${FRIEND}` && text === "Private." ? { status: 400 } : undefined);
  host.script([{ call: "later" }, { call: "now" }], lastResult);
  service.write("Go.", { sender: FRIEND });
  expect((await service.shows("result")).text).toContain("the service refused it");
  await eventually(() => expect(host.output()).toMatch(/^unavailable$/m));
  expect(service.texts()).not.toContain("Private.");
});

test("in a group, only the person whose message began the turn can answer", async () => {
  const { service, host } = await start();
  host.script({ call: "confirm", args: { text: "Delete?" } }, lastResult);
  service.write("Go.", { ...GROUP, sender: FRIEND });
  const question = await service.shows("Delete");
  service.press(question, 0, GROUP);
  service.write(question.choices[0], GROUP);
  await service.shows("for somebody else", 1);
  service.write("no", { ...GROUP, sender: FRIEND });
  expect((await service.shows("result")).text).toBe("result: false");
});

test("a question in a group is refused when another extension began the turn", async () => {
  const { service, host } = await start();
  host.script("Hello.", { call: "confirm", args: { text: "Delete?" } }, lastResult);
  service.write("Hi.", GROUP);
  await service.shows("Hello.");
  const { reply } = await host.send("A reminder is due.", { conversation: "chat:group", channel: "chat" });
  expect(reply).toContain("it is not known who in this group the question is for");
});

test.each([31, 3 * 24 * 60])("a turn that was last saved %d minutes ago may still be the caller", async (minutes) => {
  const saved = (id, age) => ({ id, channel: "chat", updated_at: new Date(Date.now() - age).toISOString() });
  const conversations = [saved("recent", 0), saved("slow", minutes * 60_000)];
  let registration = null;
  const url = await serve(async (request, response) => {
    if (request.url.endsWith("/register")) registration = await json(request);
    const one = conversations.find(({ id }) => request.url.endsWith(id));
    response.end(JSON.stringify(one ? { ...one, messages: [{ role: "user", content: "Go." }] } : { conversations }));
  });
  await launchHere({ url, token: "fake-token" }, personal);
  const target = { url: registration.callback_url };
  const where = async () => (await post({ token: "fake-token" }, "/v1/tools/where", {}, target)).result;
  expect(await where()).toBe("unknown");
  conversations.shift();
  expect(await where()).toBe('{"id":"slow","channel":"chat"}');
});
