import { setTimeout as sleep } from "node:timers/promises";
import { Client, tool } from "golem-agent-sdk";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { channelTo, personal } from "../../support/chat-projects.js";
import { chatService, echo, FRIEND, held, OWNER, stateOf } from "../../support/chat-service.js";
import { hostHere } from "../../support/in-process.js";
import { asAfterKill, launchHere } from "../../support/launch-here.js";
import { extension } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const PRIVATE = `dm-${OWNER}`;

async function start(options) {
  const service = await chatService();
  return { service, host: await hostHere(personal, channelTo(service, options)) };
}

describe("through a chat channel", () => {
  test("a message goes to the given conversation, else to the caller's, else to the owner in private", async () => {
    const { service, host } = await start();
    const tell = (text, options) => ({ call: "tell", args: { text, options } });
    host.script([tell("given", { conversation: "chat:a/b:c" }), tell("caller")], "done", tell("from the web"), "done");
    service.write("Go.", { chat: "group", isGroup: true });
    await service.shows("done");
    await host.send("Go.", { conversation: "page", channel: "web" });
    await host.call("tell", { text: "from code" });
    expect(service.sent.map(({ chat, text }) => `${text} → ${chat}`)).toEqual([
      ...["given → a/b:c", "caller → group", "done → group", `from the web → ${PRIVATE}`, `from code → ${PRIVATE}`],
    ]);
  });

  test("without privateChat, the owner is where they last wrote in private, or else at their own id", async () => {
    const withoutPrivateChat = { members: "privateChat = undefined as never" };
    const { service, host } = await start(withoutPrivateChat);
    host.script(echo, echo, echo);
    await host.call("tell", { text: "first" });
    service.write("a");
    service.write("b", { chat: "group", isGroup: true });
    service.write("c", { sender: FRIEND });
    await service.shows("re: c");
    await eventually(() => expect(stateOf(host.stateDir).inbox).toEqual([]));
    const later = await asAfterKill(host, [personal, channelTo(service, withoutPrivateChat)]);
    await later.call("tell", { text: "second" });
    expect([(await service.shows("first")).chat, (await service.shows("second")).chat]).toEqual([OWNER, PRIVATE]);
  });

  test("of two channels, the one where the owner last wrote is used, and the other if that refuses", async () => {
    const [a, b] = [await chatService(), await chatService()];
    const plain = extension("export class Plain { run() {} }", {
      golem: { tools: undefined, channel: { id: "plain", entrypoint: "./index.ts:Plain" } },
    });
    const host = await hostHere(personal, plain, channelTo(a, { id: "a" }), channelTo(b, { id: "b" }));
    host.script("Hello.");
    b.write("Hi.");
    await b.shows("Hello");
    await host.call("tell", { text: "one" });
    b.refuse = () => ({ status: 403 });
    await host.call("tell", { text: "two" });
    expect([a.texts(), b.texts(), host.output()]).toEqual([["two"], ["Hello.", "one"], ""]);
  });

  test("a question takes a choice by its name or number, or any text, and silence gives no answer", async () => {
    const { service, host } = await start();
    async function answered(name, args, ...typed) {
      const result = host.call(name, args);
      await service.shows(args.text);
      for (const text of typed) service.write(text);
      return result;
    }
    expect(await answered("ask", { text: "Size", choices: ["s", "m"] }, " M. ")).toBe("m");
    expect(service.sent[0]).toMatchObject({ text: "Size\n\n1. s\n2. m", choices: ["s", "m"] });
    expect(await answered("ask", { text: "Colour", choices: ["red", "blue"] }, "2")).toBe("blue");
    expect(await answered("ask", { text: "Count", choices: ["2", "1"] }, "2")).toBe("2");
    expect(await answered("ask", { text: "Name" }, "Fix #1234")).toBe("Fix #1234");
    expect(await answered("confirm", { text: "Sure" }, "y")).toBe(true);
    expect(await answered("confirm", { text: "Really" }, "No")).toBe(false);
    expect(await answered("confirm", { text: "Hello", options: { timeout: 1000 } })).toBe(false);
    expect(await answered("ask", { text: "Anyone", options: { timeout: 1000 } })).toBe("(none)");
    expect(host.turns).toEqual([]);
  });

  test("two questions for any text need their codes", async () => {
    const { service, host } = await start();
    const city = host.call("ask", { text: "City?" });
    await service.shows("City");
    const street = host.call("ask", { text: "Street?" });
    const [code] = /#\d{4}/.exec((await service.shows("Street")).text);
    service.write("Lisbon");
    expect((await service.shows("not counted")).text).toMatch(/City\?\n.*#\d{4}.*\n.*Street\?/);
    service.write(`High Street ${code}`);
    service.write("Lisbon");
    expect([await city, await street]).toEqual(["Lisbon", "High Street"]);
  });

  test("what cannot be delivered is an error, and does not arrive later", async () => {
    const { service, host } = await start();
    const failure = (message) => ({ kind: "unavailable", message: expect.stringContaining(message) });
    const elsewhere = { text: "x", options: { conversation: "web:1" } };
    await Promise.all([
      expect(host.call("tell", elsewhere)).rejects.toMatchObject(failure('has the conversation "web:1"')),
      expect(host.call("canReach", { conversation: "web:1" })).resolves.toBe(false),
      expect(host.call("canReach", { conversation: "chat:1" })).resolves.toBe(true),
    ]);
    service.refuse = () => ({ status: 403 });
    await expect(host.call("confirm", { text: "x" })).rejects.toMatchObject(failure("the service refused it"));
    expect(await host.callAsModel("pay", { to: "a" })).toContain("asking failed (cannot reach the user");
    service.refuse = () => ({ status: 500 });
    await expect(host.call("tell", { text: "x", options: { timeout: 500 } })).rejects.toMatchObject(failure("0.5 s"));
    service.refuse = () => undefined;
    await host.call("tell", { text: "back" });
    expect([service.texts(), host.user.messages]).toEqual([["back"], []]);
  });

  test("a long message that failed halfway goes on from there when it is sent again", async () => {
    const { service, host } = await start({ members: "maxLength = 20;" });
    const text = "The first part.\n\nThe second part.";
    service.refuse = (message) => (message.text.includes("second") ? { status: 400 } : undefined);
    for (const _ of [1, 2]) expect(await host.callAsModel("tell", { text })).toContain("the service refused it");
    service.refuse = () => undefined;
    for (const _ of [1, 2]) await host.call("tell", { text });
    expect(service.texts()).toEqual([...text.split("\n\n"), ...text.split("\n\n")]);
  });

  test("with no supervisor, a message fails when no channel comes", async () => {
    const host = await hostHere();
    await launchHere(host, personal, { limits: { chatStart: 100 } });
    expect(await host.callAsModel("tell", { text: "x" })).toContain("no chat channel is running");
  });

  test("with no supervisor, a message waits for a channel that is starting", async () => {
    const service = await chatService();
    const host = await hostHere();
    await launchHere(host, personal, { limits: { chatStart: 30_000 } });
    const looks = vi.spyOn(Client.prototype, "extensions");
    onTestFinished(() => looks.mockRestore());
    const told = host.callAsModel("tell", { text: "patient" });
    await eventually(() => expect(looks).toHaveResolved());
    await launchHere(host, channelTo(service));
    expect([await told, service.texts()]).toEqual(["told", ["patient"]]);
  });
});

describe("host.user", () => {
  test("takes a function, for an answer that depends on the question", async () => {
    const host = await hostHere(personal);
    host.user.script(
      ({ choices }) => choices.at(-1),
      async ({ kind, text }) => kind === "approve" && text.includes("shop"),
    );
    expect(await host.call("ask", { text: "Size?", choices: ["s", "l"] })).toBe("l");
    expect(await host.callAsModel("pay", { to: "shop" })).toBe("paid shop");
  });

  test("is asked again for an answer that is not accepted, three times in all", async () => {
    const host = await hostHere(personal);
    host.user.script("many", "12", "a", "b", "c", "4");
    expect([await host.call("askNumber"), await host.call("askNumber")]).toEqual(["12", "(none)"]);
    expect(host.user.messages).toHaveLength(5);
  });

  test("records what was said, and gives the scripted answers", async () => {
    const host = await hostHere(personal);
    host.user.script(true, "M", undefined, false, "xl");
    host.script({ call: "tell", args: { text: "Done." } }, "ok");
    await host.send("Go.", { conversation: "c1" });
    const size = { text: "Size?", choices: ["s", "m"] };
    expect(await host.call("confirm", { text: "Sure?" })).toBe(true);
    expect([await host.call("ask", size), await host.call("ask", size)]).toEqual(["m", "(none)"]);
    expect(await host.callAsModel("pay", { to: "a" })).toContain("approval was refused");
    expect(await host.callAsModel("ask", size)).toContain('gave "xl", and this question takes: s, m');
    expect(await host.call("confirm", { text: "More?" })).toBe(false);
    expect(host.user.messages.slice(0, 5)).toEqual([
      { extension: "personal", kind: "tell", text: "Done.", conversation: "c1" },
      { extension: "personal", kind: "confirm", text: "Sure?", answer: "yes" },
      { extension: "personal", kind: "ask", ...size, answer: "m" },
      { extension: "personal", kind: "ask", ...size },
      { extension: "personal", kind: "approve", text: expect.stringContaining('{"to":"a"}'), answer: "no" },
    ]);
  });

  test("hears a timer that a tool has left behind", async () => {
    const source = `import { type ToolContext, user } from "golem-agent-sdk";
export const tools = {
  async later(context: ToolContext) {
    const conversation = await context.conversation();
    setTimeout(() => user.tell("Done.", { conversation }), 50);
  },
};`;
    const host = await hostHere(extension(source));
    await host.send("later", { conversation: "chat:7", channel: "chat" });
    await eventually(() => expect(host.user.messages).toMatchObject([{ text: "Done.", conversation: "chat:7" }]));
  });

  test("hears a start hook, and stands in for a channel that is switched off", async () => {
    const source = `import { onStart, user } from "golem-agent-sdk";
onStart(() => user.tell("Up."));
export const tools = { noop: () => 1 };`;
    const host = await hostHere(extension(source), channelTo(await chatService()), { channels: false });
    expect(host.user.messages).toMatchObject([{ text: "Up." }]);
  });

  test("a bad message is refused at once, and a signal ends a question", async () => {
    const source = `import { type ToolContext, user } from "golem-agent-sdk";
export const tools = { async all(context: ToolContext) {
  const attempts = [
    user.tell(" "), user.tell("x".repeat(100_001)), user.ask("x", { choices: [] }), user.ask("x", { choices: ["a", "a"] }),
    user.tell("x", { timeout: 0 }), user.tell("x", { conversation: context.conversation() as never }),
    user.confirm("x", { signal: AbortSignal.abort(new Error("enough")) }),
  ];
  return Promise.all(attempts.map((attempt) => attempt.catch((error) => error.message)));
} };`;
    const host = await hostHere(extension(source));
    expect(await host.call("all")).toEqual(
      ["not blank", "at most 100000", "1 to 25", "different", "timeout", "conversation's id", "enough"].map((words) =>
        expect.stringContaining(words),
      ),
    );
    expect(host.user.messages).toEqual([]);
  });
});

describe("context.conversation()", () => {
  const where = async (host, conversation) => {
    host.script({ call: "where" }, (messages) => messages.at(-1).content);
    return (await host.send("Where?", { conversation, channel: "web" })).reply;
  };

  test("is the one conversation that is in a turn, and unknown while there are two", async () => {
    const host = await hostHere(personal);
    const slow = held();
    host.script(new Error("down"));
    await host.send("x", { conversation: "failed" }).catch(() => {});
    expect(JSON.parse(await where(host, "a/b"))).toEqual({ id: "a/b", channel: "web" });
    host.script(slow.step);
    const other = host.send("x", { conversation: "other" });
    await eventually(() => expect(host.modelRequests).toHaveLength(4));
    expect([await where(host, "a/b"), await host.call("where")]).toEqual(["unknown", "unknown"]);
    slow.release("done");
    await other;
    expect(await host.callAsModel("where")).toBe("unknown");
  });

  test("passes through nested calls, and is unknown to code that asks after its call has ended", async () => {
    const source = `import { remoteTool, type ToolContext } from "golem-agent-sdk";
let kept: ToolContext;
export const tools = {
  nested: () => remoteTool("where").call(),
  keep: (context: ToolContext) => { kept = { ...context }; return "kept"; },
  late: async () => (await kept.conversation()) ?? "unknown",
};`;
    const host = await hostHere(personal, extension(source, { golem: { uses: ["where"] } }));
    host.script([{ call: "nested" }, { call: "keep" }, { call: "late" }], "done");
    expect((await host.send("x")).calls.map(({ result }) => result)).toEqual([
      '{"id":"test","channel":"test"}',
      "kept",
      "unknown",
    ]);
  });

  test("the embedded host saves when a turn starts, after each round, and at the end", async () => {
    const host = await hostHere({});
    const seen = [];
    const look = tool({
      name: "look",
      input: { type: "object" },
      async run() {
        await sleep(2);
        const { messages, updated_at } = await host.client.conversation("test");
        seen.push({ roles: messages.map(({ role }) => role[0]).join(""), updated_at });
      },
    });
    host.script("other", [{ call: "look" }, { call: "look" }], { call: "look" }, new Error("down"));
    await host.send("x", { conversation: "older" });
    await host.send("x", { tools: [look] }).catch(() => {});
    expect(seen.map(({ roles }) => roles)).toEqual(["u", "u", "uatt"]);
    expect(seen[2].updated_at > seen[1].updated_at).toBe(true);
    expect((await host.client.conversation("test")).messages.at(-1)).toEqual({ role: "assistant", content: "down" });
    expect((await host.client.conversations()).map(({ id }) => id)).toEqual(["test", "older"]);
  });
});
