import { Client } from "golem-agent-sdk";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { chatHere } from "../../support/chat-here.js";
import { channelTo } from "../../support/chat-projects.js";
import { chatService, echo, held, OWNER, STATE, stateOf } from "../../support/chat-service.js";
import { hostHere } from "../../support/in-process.js";
import { extension, write } from "../../support/project.js";
import { eventually, post } from "../../support/running.js";

const FIRST = `chat:dm-${OWNER}`;
const TOO_LONG = new Error("status 500: This model's maximum context length is 4096 tokens.");
const recapIn = (text) => JSON.parse(/^\[Earlier in this chat, .*?\] (.*)/.exec(text)?.[1] ?? "null");

function spyOnFetches() {
  const spy = vi.spyOn(Client.prototype, "conversation");
  onTestFinished(() => spy.mockRestore());
  return spy;
}

describe("/new", () => {
  test("starts a conversation for the messages after it, across a restart, and the earlier one can still be reached", async () => {
    const { service, host } = await chatHere();
    host.script(...Array(5).fill("Yes."));
    for (const text of ["before", "/new", "after"]) service.write(text);
    await service.shows("Yes", 1);
    await host.restart();
    service.write("later");
    service.write("/new Hello");
    await service.shows("Yes", 3);
    const ids = host.turns.map(({ conversation }) => conversation);
    expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 1, 1, 3]);
    expect([ids[0], host.turns[3].text, host.modelRequests[1].messages.length]).toEqual([FIRST, "Hello", 2]);

    for (const conversation of ids) await host.call("tell", { text: "Remember.", options: { conversation } });
    expect(service.sent.slice(-4).map(({ chat }) => chat)).toEqual(Array(4).fill(`dm-${OWNER}`));
    const events = [{ id: "1", source: "home", text: "A leak!", at: Date.now() }];
    const { callback_url } = host.registrations().find(({ channels }) => channels);
    await post(host, "/v1/user", { kind: "wake", conversation: ids[1], line: "a", events }, { url: callback_url });
    await eventually(() =>
      expect(host.turns[4]).toMatchObject({ conversation: ids[3], text: expect.stringContaining("A leak!") }),
    );
  });

  test("leaves a task to report in the fresh conversation", async () => {
    const service = await chatService();
    const slow = extension(`import { user } from "golem-agent-sdk";
/** @background */
export async function wait() { return "got " + await user.ask("Ready?", { choices: ["go"] }); }
export const tools = [wait];`);
    const host = await hostHere(slow, channelTo(service));
    host.script({ call: "wait" }, "Begun.", "Ended.");
    service.write("Start.");
    service.write("/new");
    await service.shows("fresh");
    service.press(await service.shows("Ready"), 0);
    await service.shows("Ended");
    expect(host.turns[1]).toMatchObject({
      conversation: expect.stringMatching(/#new-/),
      text: expect.stringContaining("got go"),
    });
  });
});

describe("a conversation that has outgrown the model", () => {
  test.each([
    TOO_LONG.message,
    "prompt too long; exceeded max context length by 100 tokens",
    "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
    "invalid params, context window exceeds limit",
    "413 Request Entity Too Large",
  ])("goes on afresh with its last exchanges after: %s", async (error) => {
    const { service, host } = await chatHere();
    host.script(...Array(6).fill(echo), new Error(error), "Fresh.", echo);
    for (const text of [..."abcdef", "long", "next"]) service.write(text);
    await service.shows("re: next");
    expect(service.texts()[6]).toMatch(/too long for the model, so I have started a fresh one with .*\n\nFresh\.$/);
    const [failed, repeated, next] = host.turns.slice(6);
    expect([failed.conversation, next.conversation, next.text]).toEqual([FIRST, repeated.conversation, "next"]);
    expect(recapIn(repeated.text)).toEqual([..."cdef"].map((user) => ({ user, you: `re: ${user}` })));
    expect(repeated.text).toMatch(/\n\nlong$/);
  });

  test("does not repeat a turn whose tools have run, and tells the next turn of it", async () => {
    const { service, host } = await chatHere();
    host.script({ call: "paid" }, TOO_LONG, "On.");
    service.write("Pay.");
    service.write("Go on.");
    await service.shows("On");
    expect(service.texts()[0]).toMatch(/started a fresh one.*not run again/s);
    expect(host.turns).toHaveLength(2);
    expect(recapIn(host.turns[1].text)).toMatchObject([{ user: "Pay.", toolsThatRan: "paid" }]);
  });

  test("leaves behind a message that is too long by itself, and keeps what came before", async () => {
    const { service, host } = await chatHere();
    const model = (messages) => {
      if (JSON.stringify(messages).includes("HUGE")) throw TOO_LONG;
      return "Fine.";
    };
    host.script(...Array(9).fill(model));
    for (const text of ["hello", "HUGE", "again"]) service.write(text);
    await service.shows("Fine", 1);
    expect(service.texts()).toEqual(["Fine.", expect.stringContaining("even in a fresh conversation"), "Fine."]);
    expect([host.turns.length, recapIn(host.turns[4].text)]).toEqual([5, [{ user: "hello", you: "Fine." }]]);
  });

  test("stays where a provider has already left out the history, or fails for another reason, which gets a hint", async () => {
    const { service, host } = await chatHere();
    const ours = `this turn is too long for the model, even without the conversation before it: ${TOO_LONG.message}`;
    host.script(new Error(ours), new Error("Rate limit reached: too many tokens per minute"));
    for (const text of ["a", "b"]) service.write(text);
    await service.shows("Rate limit");
    expect(service.texts().map((text) => text.includes("/new"))).toEqual([false, true]);
    expect(host.turns.map(({ conversation }) => conversation)).toEqual([FIRST, FIRST]);
  });
});

describe("the cost of a message", () => {
  test("has no fetch of its conversation, and a repeated text is still found as its own turn", async () => {
    const { service, host } = await chatHere();
    const [fetches, slow] = [spyOnFetches(), held()];
    host.script("first", "second", slow.step);
    for (const _ of [1, 2, 3]) service.write("again");
    await eventually(() =>
      expect(stateOf(host.stateDir).inbox).toMatchObject([{ turn: expect.any(String), repeats: 2 }]),
    );
    expect(fetches).toHaveBeenCalledTimes(1);
    const state = stateOf(host.stateDir);
    state.inbox[0].turn = "forgotten";
    slow.release("third");
    await eventually(() => expect([service.sent.length, stateOf(host.stateDir).inbox]).toEqual([3, []]));
    write(host.stateDir, { [STATE]: state });
    await host.restart();
    await eventually(() => expect(service.texts()).toEqual(["first", "second", "third", "third"]));
  });

  test("to the person does not grow with the recent conversations", async () => {
    const { service, host } = await chatHere();
    for (let index = 0; index < 50; index++) await host.send("Hello", { conversation: `web${index}` });
    const tell = { call: "tell", args: { text: "Told." } };
    host.script(tell, "one", tell, "two");
    service.write("a");
    await service.shows("one");
    const fetches = spyOnFetches();
    service.write("b");
    await service.shows("two");
    expect(fetches.mock.calls.flat()).toEqual([FIRST]);
  });
});
