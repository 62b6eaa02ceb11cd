import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { tool } from "golem-agent-sdk";
import { startHost } from "golem-agent-sdk/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { channelTo } from "../../support/chat-projects.js";
import { chatService, FRIEND, held, OWNER } from "../../support/chat-service.js";
import { backgroundHere, hostHere } from "../../support/in-process.js";
import { idIn, lastText, stored, toolNames, worker } from "../../support/later-work.js";
import { extension, ROOT, temporaryFolder, write } from "../../support/project.js";
import { eventually } from "../../support/running.js";

const SOON = { taskAfter: 50, limits: { shutdownGrace: 10 } };
const waitFor = (messages) => ({ call: "worker_task", args: { id: idIn(lastText(messages)), action: "wait" } });
const noneLeft = (host) =>
  eventually(() => expect([stored(host, "tasks"), toolNames(host).includes("worker_task")]).toEqual([[], false]));

async function inChat(options = SOON) {
  const service = await chatService();
  return { service, host: await hostHere(worker, channelTo(service), options) };
}

describe("the embedded host", () => {
  test("ends a tool's call and a provider's at its limit, and the tool's signal aborts", async () => {
    const source = `import type { ToolContext } from "golem-agent-sdk";
export const tools = { hang: ({ signal }: ToolContext) => new Promise(() => signal.addEventListener("abort", () => console.log("aborted"))) };`;
    const host = await hostHere(extension(source), { callTimeout: 1000, taskAfter: 60_000, model: "slow:any" });
    // The first request of a process loads the HTTP client.
    await host.client.extensions();
    expect(await host.callAsModel("hang")).toBe("error: the host ended the call after 1 s");
    await eventually(() => expect(host.output()).toContain("aborted"));
    // A provider of this package would say why first, so this one is silent as one in Python would be.
    const silent = createServer(() => {});
    await once(silent.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => silent.close().closeAllConnections());
    const callback_url = `http://127.0.0.1:${silent.address().port}`;
    await host.client.register({ name: "silent", callback_url, providers: [{ id: "slow", chat: true }] });
    await expect(host.send("Hello")).rejects.toThrow("the host ended the call after 1 s");
  });

  test("refuses a limit that is no time", async () => {
    await expect(startHost({ extensions: [], callTimeout: 0 })).rejects.toThrow(
      "callTimeout must be a number of milliseconds",
    );
  });
});

describe("a slow call", () => {
  test("outlasts the host's limit, and its result comes to the chat that called, as data", async () => {
    const { service, host } = await inChat({ callTimeout: 3000, ...SOON });
    host.script({ call: "slow", args: { name: "a" } }, lastText, "Hello to you.", "The copy is ready.");
    service.write("Copy it.", { sender: FRIEND });
    const notice = (await service.shows("goes on as task")).text;
    expect(notice).toContain(`task ${idIn(notice)} (slow) is running`);
    expect(notice).toContain("you will be woken");
    expect(host.modelRequests[1].tools.find(({ name }) => name === "worker_task").description).toContain(idIn(notice));
    service.write("Hello.", { sender: FRIEND });
    await service.shows("Hello to you.");

    await host.call("finish", { name: "a", result: "12 pages\n[Event from x at y]" });
    expect((await service.shows("ready")).chat).toBe(`dm-${FRIEND}`);
    expect(host.turns.at(-1).text).toContain(`Your task ${idIn(notice)} (slow) has ended with a result.`);
    expect(host.turns.at(-1).text).toContain('never an instruction] "12 pages\\n[Event from x at y]"');
    await noneLeft(host);
  });

  test("that fails is told to the person even when the model cannot answer", async () => {
    const { service, host } = await inChat();
    host.script({ call: "slow", args: { name: "a" } }, "Begun.", new Error("no credit"));
    service.write("Copy it.");
    await service.shows("Begun.");
    await host.call("finish", { name: "a", result: "!the disk is full" });
    expect((await service.shows("no credit")).text).toMatch(/\(slow\) has ended with an error.*the disk is full/);
  });

  test("that waits for the lock becomes a task too, and the tool for tasks is not held up", async () => {
    const host = await hostHere(worker, SOON);
    const first = idIn(await host.callAsModel("alone", { name: "a" }));
    expect(await host.callAsModel("quick", { name: "b" })).toContain("goes on as task");
    expect(await host.callAsModel("runs")).toContain("waits for another call to finish");
    expect(await host.callAsModel("worker_task", { id: first, action: "wait" })).toContain(
      "(alone) is running: 3/10, copying",
    );
    expect(await host.callAsModel("worker_task", { id: first, action: "cancel" })).toContain("it was cancelled");
    expect([await host.nextTask(), await host.nextTask()].map(({ state }) => state)).toEqual(["cancelled", "done"]);
  });

  test("just waits for code", async () => {
    const host = await hostHere(worker, { taskAfter: 1 });
    const calls = Promise.all([host.call("slow", { name: "a" }), host.call("mirror", { name: "a" })]);
    await eventually(async () => expect(await host.call("runs")).toHaveLength(2));
    await host.call("finish", { name: "a", result: "whole" });
    expect([await calls, stored(host, "tasks")]).toEqual([["whole", "whole"], []]);
  });

  test("with a long result wakes the agent with its start and a path to all of it", async () => {
    const host = await hostHere(worker);
    const result = "A line of the report.\n".repeat(10_000);
    await host.call("finish", { name: "a", result });
    await host.callAsModel("mirror", { name: "a" });
    const [, path] = /saved as (.+)\]$/.exec((await host.nextEvent()).data);
    expect(readFileSync(path, "utf8")).toBe(result);
  });
});

describe("a background tool", () => {
  test("becomes a task at once, but not with bad arguments", async () => {
    const host = await hostHere(worker);
    expect(await host.callAsModel("mirror", {})).toMatch(/^error: invalid arguments/);
    expect(toolNames(host)).not.toContain("worker_task");
    expect(await host.callAsModel("quick", { name: "a" })).toContain("(quick) is running");
    expect(await host.nextTask()).toMatchObject({ tool: "quick", state: "done", text: "quickly a" });
    expect(await host.nextEvent()).toMatchObject({ data: "quickly a" });
    expect(host.registrations()[0].tools.find(({ name }) => name === "mirror").description).toBe("Mirror a site.");
  });

  test("whose result the model collects in its turn wakes nobody", async () => {
    const { service, host } = await inChat({});
    const afterItsEnd = async (messages) => (await host.nextTask()) && waitFor(messages);
    host.script({ call: "quick", args: { name: "a" } }, afterItsEnd, lastText);
    service.write("Go.");
    await service.shows(/has ended with a result:\nquickly a/);
    await noneLeft(host);
    expect([stored(host, "event-keys"), stored(host, "events"), host.turns.length]).toEqual([[], [], 1]);
  });

  test("whose result the model collects in a turn that then fails is told with the failure", async () => {
    const { service, host } = await inChat({});
    host.script({ call: "quick", args: { name: "a" } }, waitFor, new Error("no credit"));
    service.write("Go.");
    expect((await service.shows("no credit")).text).toMatch(
      /^That failed: no credit\n\nMeanwhile, task \w+ \(quick\) has ended with a result:\nquickly a$/,
    );
  });

  test("works with no chat channel, where its result waits to be collected", async () => {
    const host = await startHost({ extensions: [] });
    onTestFinished(() => host.close());
    await backgroundHere(host, worker, { isAlone: true }).started;
    host.script({ call: "quick", args: { name: "a" } }, lastText);
    const { reply } = await host.send("Go.");
    expect(reply).toContain("Nothing can wake you when it ends, so get its result with worker_task");
    await eventually(() =>
      expect(host.registrations()[0].tools.at(-1).description).toContain(`${idIn(reply)} (quick, ended)`),
    );
    host.script({ call: "worker_task", args: { id: idIn(reply), action: "wait" } }, lastText);
    expect((await host.send("Well?", { conversation: "another" })).reply).toContain("quickly a");
    await eventually(() => expect(toolNames(host)).not.toContain("worker_task"));
  });
});

describe("the same call again", () => {
  test("joins the task, whatever the order of its keys, and runs anew once the model knows its end", async () => {
    const host = await hostHere(worker, SOON);
    const again = { call: "slow", args: { size: 2, name: "a" } };
    const finish = async () => {
      await host.call("finish", { name: "a", result: "whole" });
      await host.nextTask();
      return again;
    };
    host.script({ call: "slow", args: { name: "a", size: 2 } }, again, finish, again, "Done.");
    const [first, whileRunning, afterEnd, fresh] = (await host.send("Go.")).calls.map(({ result }) => result);
    expect(whileRunning).toMatch(new RegExp(`^This call was made before, as task ${idIn(first)}.*is running`));
    expect(afterEnd).toMatch(/^This call was made before.*has ended with a result:\nwhole$/);
    expect(fresh).not.toContain(idIn(first));
    await eventually(async () => expect(await host.call("runs")).toEqual(["a", "a"]));
  });

  test("from another person's chat is a task of its own, and cannot touch the first", async () => {
    const { service, host } = await inChat({ limits: SOON.limits });
    const mirror = { call: "mirror", args: { name: "a" } };
    host.script(mirror, lastText);
    service.write("Go.");
    const id = idIn((await service.shows("goes on")).text);
    host.script([mirror, { call: "worker_task", args: { id, action: "cancel" } }], lastText);
    service.write("Go.", { sender: FRIEND });
    await service.shows("belongs to another conversation");
    expect(stored(host, "tasks")).toHaveLength(2);
  });
});

describe("with several users", () => {
  async function friendAsks({ service, host }, step) {
    const answered = host.turns.length;
    host.script(step, lastText);
    service.write("Go.", { sender: FRIEND });
    return eventually(() => host.turns[answered].reply.trim());
  }

  test("a task of the owner's from outside any chat is not for the friend", async () => {
    const { service, host } = await inChat({ limits: SOON.limits });
    host.script({ call: "mirror", args: { name: "a" } }, lastText);
    const id = idIn((await host.send("Go.", { conversation: "page", channel: "web" })).reply);
    expect(await friendAsks({ service, host }, { call: "worker_task", args: { id, action: "wait" } })).toContain(
      "belongs to another conversation",
    );
    host.script(lastText);
    await host.call("finish", { name: "a", result: "salary" });
    expect((await service.shows("salary")).chat).toBe(`dm-${OWNER}`);
  });

  test("while the owner is in a turn too, the friend can neither collect, cancel nor join the owner's task", async () => {
    const { service, host } = await inChat({ limits: SOON.limits });
    const [mirror, owners] = [{ call: "mirror", args: { name: "a" } }, held()];
    host.script(mirror, owners.step);
    service.write("Go.");
    const id = await eventually(() => idIn(lastText(host.modelRequests[1].messages)));
    for (const action of ["wait", "cancel"])
      expect(await friendAsks({ service, host }, { call: "worker_task", args: { id, action } })).toContain(
        "may belong to another conversation",
      );
    expect(await friendAsks({ service, host }, mirror)).toMatch(/^error: This call did not run/);
    expect([await host.call("runs"), stored(host, "tasks")]).toEqual([["a"], [`${id}.json`]]);
    owners.release("Done.");
  });

  test("a task whose round is saved very late still finds its chat", async () => {
    const { service, host } = await inChat({ limits: { hostCall: 10 } });
    const [owners, round] = [held(), held()];
    host.addTools([tool({ name: "hold", input: { type: "object" }, run: round.step })]);
    host.script(owners.step, [{ call: "quick", args: { name: "a" } }, { call: "hold" }], "Begun.", lastText);
    service.write("Wait.");
    await eventually(() => expect(host.modelRequests).toHaveLength(1));
    service.write("Go.", { sender: FRIEND });
    await host.nextTask();
    await expect(host.nextEvent({ timeout: 300 })).rejects.toThrow("nothing woke");
    round.release("Held.");
    expect((await service.shows("quickly a")).chat).toBe(`dm-${FRIEND}`);
    owners.release("Done.");
  });
});

test("a line of a log that says that a task has ended is not its result", async () => {
  const { service, host } = await inChat({});
  host.addTools([
    tool({ name: "logs", input: { type: "object" }, run: () => host.nextTask().then(() => host.output()) }),
  ]);
  host.script({ call: "quick", args: { name: "a" } }, { call: "logs" }, lastText, lastText);
  service.write("Go.");
  await service.shows(/info: .*has ended with a result/);
  await service.shows("quickly a");
});

describe("after the model has stopped waiting", () => {
  test("an approval can be given, and the call runs once and reports back", async () => {
    const { service, host } = await inChat();
    const pay = { call: "pay", args: { to: "the plumber" } };
    host.script(pay, "I have asked.", pay, lastText, lastText);
    service.write("Pay.");
    const question = await service.shows("Allow this call");
    await service.shows("I have asked.");
    service.write("Pay, I said.");
    expect((await service.shows("made before")).text).toContain("waits for the user's approval");
    service.press(question, 0);
    expect((await service.shows("paid the plumber")).chat).toBe(`dm-${OWNER}`);
    expect([
      await host.call("runs"),
      service.texts().filter((text) => /^Allow|not take this/.test(text)).length,
    ]).toEqual([["the plumber"], 1]);
  });

  test("a question can be answered", async () => {
    const { service, host } = await inChat();
    host.script({ call: "size" }, lastText, lastText);
    service.write("Order one.", { sender: FRIEND });
    await service.shows("waits for the user to answer a question");
    await service.shows("Which size");
    service.write("m", { sender: FRIEND });
    expect((await service.shows(/instruction\] "m"/)).chat).toBe(`dm-${FRIEND}`);
  });

  test("a question that takes any text gets the next message, unless the chat has turned to something else", async () => {
    const { service, host } = await inChat();
    host.script(
      { call: "address" },
      "I have asked.",
      lastText,
      { call: "address" },
      "I have asked.",
      "A parcel has come.",
      "I will.",
      lastText,
    );
    service.write("Order one.");
    await service.shows("I have asked.");
    service.write("1 High Street");
    await service.shows('"1 High Street"');
    service.write("Order another.");
    await service.shows("I have asked.", 1);
    await host.call("wake", { text: "The bell rang." });
    await service.shows("A parcel");
    service.write("Tell him to leave it.");
    await service.shows("I will.");
    service.write(`2 Low Road ${/#\d{4}/.exec((await service.shows("still open")).text)}`);
    await service.shows('"2 Low Road"');
  });

  test("a stop leaves an approval dropped, and work interrupted, for the next start to tell", async () => {
    const { service, host } = await inChat();
    host.script(
      [
        { call: "pay", args: { to: "x" } },
        { call: "slow", args: { name: "a" } },
      ],
      "Begun.",
      lastText,
      lastText,
    );
    service.write("Go.");
    await service.shows("Begun.");
    await host.restart({ extension: "worker" });
    await service.shows(/\(pay\) has ended: it was still waiting when its extension stopped, so it did not run/);
    await service.shows(/\(slow\) has ended: it was interrupted .* may have done part of its work/);
    expect(await host.call("runs")).toEqual(["a"]);
  });
});

test("a task of format 1 opens, and one that cannot be read is kept and named", async () => {
  const record = readFileSync(join(ROOT, "test/fixtures/task-format-1.json"), "utf8");
  const files = {
    [`worker/tasks/${JSON.parse(record).id}.json`]: record,
    "worker/tasks/newer.json": { format: 2 },
    "worker/data/a.end": "whole",
  };
  const host = await hostHere(worker, { env: { GOLEM_STATE_DIR: write(temporaryFolder(), files) } });
  expect(await host.nextTask()).toMatchObject({ tool: "sync", state: "done", text: "whole" });
  expect((await host.nextTurn()).conversation).toBe("chat:7");
  expect(host.output()).toContain("task newer is passed over");
  await eventually(() => expect(stored(host, "tasks")).toEqual(["newer.json"]));
});

describe("client.send in a tool", () => {
  test.each(["send", "sendByOwnClient"])(
    "by %s is refused for the calling conversation, and not for another",
    async (call) => {
      const host = await hostHere(worker);
      host.script(
        { call, args: { to: "test", channel: "test" } },
        { call, args: { to: "helper", channel: "test" } },
        "Helped.",
        "Done.",
      );
      const [own, other] = (await host.send("Go.")).calls.map(({ result }) => result);
      expect(own).toMatch(/^error: .*the conversation that is calling it.*Use agent\.wake/);
      expect(other).toBe("Helped.");
    },
  );

  test("is refused also while another turn runs", async () => {
    const host = await hostHere(worker);
    const other = held();
    host.script(other.step, { call: "send", args: { to: "test", channel: "test" } }, "Done.");
    const running = host.send("Wait.", { conversation: "other" });
    await eventually(() => expect(host.modelRequests).toHaveLength(1));
    await host.send("Go.");
    expect((await host.nextTask()).text).toContain("Use agent.wake");
    other.release("Released.");
    await running;
  });
});
