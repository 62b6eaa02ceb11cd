import { describe, expect, test } from "vitest";
import { channelTo, personal } from "../../support/chat-projects.js";
import { chatService, echo, FRIEND, OWNER, PERSONAL_TOOLS } from "../../support/chat-service.js";
import { hostHere } from "../../support/in-process.js";
import { launchHere } from "../../support/launch-here.js";
import { eventually, post } from "../../support/running.js";

const QUESTION = /^Allow this call/;
const [YES, NO, ALWAYS] = [0, 1, 2];

async function start(env) {
  const service = await chatService();
  const host = await hostHere(personal, channelTo(service), { env });
  let asked = 0;
  /** Calls the guarded tool, and waits for its question. */
  async function pay(to) {
    const result = host.callAsModel("pay", { to });
    return { result, question: await service.shows(QUESTION, asked++) };
  }
  return { service, host, pay };
}

test("with no supervisor, a call from a group is put to the owner, whose answer passes the turn and stays from the model", async () => {
  const service = await chatService();
  const host = await hostHere({});
  await launchHere(host, personal);
  await launchHere(host, channelTo(service));
  host.script({ call: "pay", args: { to: "the plumber" } }, echo);
  service.write("Pay.", { chat: "group", isGroup: true, sender: FRIEND });
  const { chat, text } = await service.shows(QUESTION);
  expect(chat).toBe(`dm-${OWNER}`);
  expect(text).toContain(
    '```\nExtension: personal\nTool: pay\nArguments: {"to":"the plumber"}\nTurn: begun by a message in chat:group: "Pay."\n```',
  );
  service.write("Yes.");
  expect(await service.shows("re: paid the plumber")).toMatchObject({ chat: "group" });
  expect(host.turns).toHaveLength(1);
});

test("a channel asks for its own tools, in the chat whose turn is waiting, and keeps other messages for later", async () => {
  const service = await chatService();
  const host = await hostHere(channelTo(service, { more: PERSONAL_TOOLS, golem: { tools: "./index.ts:tools" } }));
  host.script({ call: "pay", args: { to: "a" } }, echo, echo);
  service.write("Pay.");
  const question = await service.shows(QUESTION);
  service.write("By the way.");
  await service.shows("once the question above is answered");
  service.press(question, NO);
  await service.shows("re: By the way.");
  expect(service.texts().at(-2)).toBe("re: error: pay was denied: approval was refused");
});

test("the arguments cannot leave their block or hide a character, and are shown whole or not at all", async () => {
  const { service, host, pay } = await start();
  const to = "a\n```\n**b** \u202egnp.exe\u200b\u{e0041} `c`";
  const { question, result } = await pay(to);
  const [, block, ...rest] = question.text.split("```");
  expect(rest).toHaveLength(1);
  expect(block).toMatch(/^[ -~\n]+$/);
  expect(JSON.parse(block.split("Arguments: ")[1])).toEqual({ to });
  service.press(question, NO);
  await result;

  const long = host.callAsModel("pay", { to: `${"x".repeat(5000)}END` });
  service.press(await service.shows(/Answer with/, 1), YES);
  expect(await long).toMatch(/^paid x/);
  expect(
    service
      .texts()
      .slice(1)
      .join("")
      .match(/x{2,}|END/g)
      .join(""),
  ).toBe(`${"x".repeat(5000)}END`);
  expect(await host.callAsModel("pay", { to: "x".repeat(20_000) })).toContain("cannot be shown in a chat");
});

test("only the owner's answer counts, and only from the chat service", async () => {
  const { service, host, pay } = await start();
  const { question, result } = await pay("a");
  const url = host.registrations().find(({ channels }) => channels).callback_url;
  for (const sender of [FRIEND, "2002"]) {
    service.press(question, YES, { sender });
    service.write(question.choices[YES], { sender, chat: question.chat });
    service.write(question.choices[YES], { sender });
  }
  service.write(question.choices[YES], { chat: "group", isGroup: true });
  await host.send(question.choices[YES], { conversation: `chat:dm-${OWNER}`, channel: "chat" });
  await post(host, "/v1/user", { kind: "tell", text: question.choices[YES] }, { url });
  expect(await post(host, "/v1/user", {}, { url, headers: { authorization: "" } })).toMatchObject({ status: 401 });
  service.press(question, NO);
  expect(await result).toContain("approval was refused");
  expect(host.turns).toHaveLength(1);
});

test("open questions cannot be confused", async () => {
  const { service, host, pay } = await start();
  const [a, b, c] = [await pay("a"), await pay("b"), await pay("c")];
  service.write("yes");
  const { text } = await service.shows("I have not counted it");
  for (const { question } of [a, b, c]) expect(text).toContain(question.choices[YES]);
  service.write(b.question.choices[YES].toUpperCase());
  expect(await b.result).toBe("paid b");
  service.press(c.question, YES);
  service.write(a.question.choices[NO].split(" ").reverse().join(" "));
  expect([await a.result, await c.result]).toEqual([expect.stringContaining("refused"), "paid c"]);
  expect(host.turns).toEqual([]);
});

test("a repeated answer approves nothing, not even the same call when it is made again", async () => {
  const { service, host, pay } = await start();
  const first = await pay("a");
  const answer = service.write("yes");
  expect(await first.result).toBe("paid a");
  service.write("yes");
  await service.shows("no longer open");
  const second = await pay("a");
  service.offer(answer);
  service.press(first.question, YES);
  service.write(first.question.choices[ALWAYS]);
  service.write("yes");
  await service.shows("I have not counted it");
  service.write("no");
  expect(await second.result).toContain("refused");
  expect([await host.call("paid"), host.turns]).toEqual([["a"], []]);
});

test("silence denies, and a late answer approves nothing", async () => {
  const { service, host, pay } = await start({ APPROVE_MS: "1500" });
  await host.call("tell", { text: "Hello." });
  const { question, result } = await pay("a");
  expect(await result).toBe("error: pay was denied: it needs approval, and the question timed out after 1.5 s");
  service.press(question, ALWAYS);
  await service.shows("no longer open");
  const next = await pay("b");
  service.write("yes");
  expect(await next.result).toContain("timed out");
  expect([await host.call("paid"), host.turns]).toEqual([[], []]);
});

test("once the agent has spoken again, a bare yes is for the agent", async () => {
  const { service, host } = await start({ APPROVE_MS: "1500" });
  // The first message loads the code that sends, which must not use up the question's time.
  await host.call("tell", { text: "Hello." });
  host.script({ call: "pay", args: { to: "a" } }, "Shall I try again?", echo);
  service.write("Pay.");
  await service.shows("try again");
  service.write("always");
  await service.shows("no longer open");
  service.write("yes");
  await service.shows(/re: yes/);
  expect(await host.call("paid")).toEqual([]);
});

test("a restart of the channel denies, and the answer to it is dead", async () => {
  const { service, host, pay } = await start();
  const { question, result } = await pay("a");
  // The question has reached the service. This message comes only once the channel knows that too.
  await host.call("tell", { text: "Hello." });
  await host.restart({ extension: "chat-bridge" });
  expect(await result).toBe("error: pay was denied: it needs approval, and no answer came");
  const next = await pay("b");
  service.press(question, YES);
  service.write("yes");
  await service.shows("I have not counted it");
  service.press(next.question, NO);
  await next.result;
  expect([await host.call("paid"), host.turns]).toEqual([[], []]);
});

test("a cancelled call closes its question", async () => {
  const { service, host } = await start();
  const running = host.tool("pay").start({ to: "a" });
  const question = await service.shows(QUESTION);
  running.cancel();
  await expect(running.wait()).rejects.toMatchObject({ kind: "cancelled" });
  await eventually(() => expect(host.output()).toContain("cancelled"));
  await host.call("tell", { text: "Hello." });
  service.press(question, YES);
  await service.shows("no longer open");
  expect(await host.call("paid")).toEqual([]);
});

test("always lasts until the extension restarts", async () => {
  const { service, host, pay } = await start();
  const first = await pay("a");
  service.press(first.question, ALWAYS);
  expect([await first.result, await host.callAsModel("pay", { to: "b" })]).toEqual(["paid a", "paid b"]);
  await host.restart({ extension: "personal" });
  const next = await pay("c");
  service.press(next.question, NO);
  expect(await next.result).toContain("refused");
});

describe("a bare yes does not approve", () => {
  async function isNotCounted({ service, host }, result) {
    service.write("yes");
    await service.shows("I have not counted it");
    service.press(await service.shows(QUESTION), NO);
    expect([await result, await host.call("paid")]).toEqual([expect.stringContaining("refused"), []]);
  }

  test("a question that has not arrived", async () => {
    const started = await start();
    const refused = [];
    started.service.refuse = (message) => (refused.push(message) === 1 ? { status: 429, retryAfter: 2000 } : undefined);
    const result = started.host.callAsModel("pay", { to: "a" });
    await eventually(() => expect(refused).toHaveLength(1));
    await isNotCounted(started, result);
  });

  test.each(["before", "after"])("when the agent has asked something just %s it", async (when) => {
    const started = await start();
    const { service, host, pay } = started;
    const early = when === "after" && (await pay("a"));
    host.script("Shall I draft the email?");
    service.write("Hello.");
    await service.shows("Shall I draft");
    await isNotCounted(started, (early || (await pay("a"))).result);
  });

  test.each([[["yes", "no"]], [undefined]])("after a question with the choices %j went unanswered", async (choices) => {
    const started = await start();
    await started.host.call("tell", { text: "Hello." });
    expect(await started.host.call("ask", { text: "A summary?", choices, options: { timeout: 1000 } })).toBe("(none)");
    await isNotCounted(started, (await started.pay("a")).result);
  });
});

test("a bare yes approves once the questions before it have had other answers", async () => {
  const { service, host, pay } = await start();
  host.script("Whom shall I pay?", { call: "ask", args: { text: "From which account?" } }, "Noted.");
  for (const [text, reply] of [
    ["Pay.", "Whom"],
    ["The plumber.", "account"],
    ["Savings.", "Noted"],
  ]) {
    service.write(text);
    await service.shows(reply);
  }
  const { result } = await pay("a");
  service.write("yes");
  expect(await result).toBe("paid a");
});

test("a code may lack its sign, a wrong one is named as such, and other text is told how to answer", async () => {
  const { service, host } = await start();
  host.script({ call: "pay", args: { to: "a" } }, echo, echo);
  service.write("Pay.");
  const { choices } = await service.shows(QUESTION);
  service.write("yes #0000");
  await service.shows("No question in this chat has that code");
  service.write("ok");
  expect((await service.shows("did not take this as an answer")).text).toContain(choices[YES]);
  service.write(choices[YES].replace("#", ""));
  await service.shows("re: ok");
  expect(service.texts().at(-2)).toBe("re: paid a");
});
