import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { channelTo, personal } from "../../support/chat-projects.js";
import { chatService, echo, held, linkToFile, stateOf } from "../../support/chat-service.js";
import { checkChat } from "../../support/check-chat.js";
import { killsThroughBusyChats, withoutRepeats } from "../../support/killable-chat.js";
import { eventually, hostFor } from "../../support/running.js";

test("two busy chats lose nothing and keep their order, through a few kills at seeded moments", async () => {
  expect(await killsThroughBusyChats(2)).toBeGreaterThan(1);
});

test("a running turn is read again after a SIGKILL", async () => {
  const service = await chatService();
  const host = await hostFor(channelTo(service));
  const slow = held();
  host.script(slow.step, echo);
  const first = service.write("first");
  service.write("second");
  await eventually(() => expect([host.modelRequests.length, service.unacknowledged]).toEqual([1, []]));
  await host.restart({ kill: true });
  service.offer(first);
  slow.release("at last");
  await service.shows("second");
  expect([service.texts(), host.turns.length]).toEqual([["at last", "re: second"], 2]);
  expect(host.output()).toBe("");
});

test("a SIGKILL of the channel denies an approval and kills its answer, and one of the extension ends an always", async () => {
  const [YES, NO, ALWAYS] = [0, 1, 2];
  const service = await chatService();
  const host = await hostFor(personal, channelTo(service));
  let asked = 0;
  const pay = async (to) => ({
    result: host.callAsModel("pay", { to }),
    question: await service.shows(/^Allow this call/, asked++),
  });
  const { question, result } = await pay("a");
  // The question has reached the service. This message comes only once the channel knows that too.
  await host.call("tell", { text: "Hello." });
  await host.restart({ extension: "chat-bridge", kill: true });
  expect(await result).toBe("error: pay was denied: it needs approval, and no answer came");
  const next = await pay("b");
  service.press(question, YES);
  service.write("yes");
  await service.shows("I have not counted it");
  service.press(next.question, NO);
  await next.result;
  expect([await host.call("paid"), host.turns]).toEqual([[], []]);

  const always = await pay("c");
  service.press(always.question, ALWAYS);
  expect(await always.result).toBe("paid c");
  await host.restart({ extension: "personal", kill: true });
  const last = await pay("d");
  service.press(last.question, NO);
  expect(await last.result).toContain("refused");
});

test("checkChannel passes a sound transport", async () => {
  const service = await chatService();
  expect(await checkChat(await hostFor(channelTo(service), { limits: { chatActivity: 100 } }), service)).toEqual([
    ...["reply", "order", "long reply", "stranger", "group", "question", "buttons", "repeat", "file", "SIGKILL"],
    ...["quote", "forward", "album", "sent file", "commands", "fresh start", "progress"],
  ]);
});

/** Runs a turn whose upload fails until the saved results are cleared and the channel has been killed. */
async function killedWhileUploading(...script) {
  const service = await chatService();
  const host = await hostFor(personal, channelTo(service));
  let attempts = 0;
  service.refuse = ({ name }) => name && ++attempts && { status: 500 };
  host.script(...script);
  service.write("Send it.");
  await eventually(() => expect(attempts).toBeGreaterThan(0));
  rmSync(join(host.stateDir, "personal/results"), { recursive: true });
  await host.restart({ extension: "chat-bridge", kill: true });
  service.refuse = () => undefined;
  return { service, host };
}

test("a file on its way outlasts a SIGKILL and the clearing of saved results", async () => {
  const { service, host } = await killedWhileUploading({ call: "chart", args: { content: "bars" } }, linkToFile);
  await eventually(() => expect(service.uploads).toMatchObject([{ name: "chart.png", content: "bars" }]));
  expect([service.texts(), host.turns.length]).toEqual([["Here: the chart"], 1]);
});

test("so does a file of user.tell, which waits for no running turn, and the tool is not told to send it again", async () => {
  const args = { text: "Here.", files: [{ name: "a.txt", content: "words" }] };
  const { service, host } = await killedWhileUploading({ call: "send", args }, held().step);
  await eventually(() => expect(service.uploads).toMatchObject([{ name: "a.txt", content: "words" }]));
  expect([service.texts(), host.turns[0].calls[0].result]).toEqual([["Here."], "sent"]);
});

test("a backlog is kept outside the state, and is answered once and in order through SIGKILLs", async () => {
  const service = await chatService();
  const host = await hostFor(channelTo(service));
  const [slow, texts] = [held(), Array.from({ length: 60 }, (_, index) => `n${index}`)];
  host.script(slow.step, ...texts.map(() => echo));
  for (const text of texts) service.write(text);
  await eventually(() => expect(service.unacknowledged).toEqual([]));
  expect(stateOf(host.stateDir).inbox.length).toBeLessThan(25);
  await host.restart({ kill: true });
  slow.release("re: n0");
  await service.shows("re: n30");
  await host.restart({ kill: true });
  await service.shows("re: n59");
  expect(host.turns.map(({ text }) => text)).toEqual(texts);
  expect(withoutRepeats(service.texts())).toEqual(texts.map((text) => `re: ${text}`));
  await eventually(() => expect(readdirSync(join(host.stateDir, "chat-bridge/data/chat/waiting"))).toEqual([]));
});
