import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { checkProvider } from "golem-agent-sdk/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { completion, startApi } from "../../templates/openai/test/api-server.js";
import { BotApi, OWNER, refusal, TOKEN } from "../../templates/telegram/test/bot-api.js";
import { held } from "../support/chat-service.js";
import { temporaryFolder } from "../support/project.js";
import { dev, eventually, hostFor } from "../support/running.js";
import { binOf, run, scaffolded, TEMPLATES } from "./scaffolded.js";

// One file, since the tests share projects that take minutes to install.
vi.setConfig({ testTimeout: 600_000 });

/** `golem check` fetches the published version of a name, and on a public registry that could be anyone's. */
async function emptyRegistry() {
  const server = createServer((_request, response) => response.writeHead(404).end("{}"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

describe.for(TEMPLATES)("the %s template", (template) => {
  test("arrives whole, with every setting in its README", async () => {
    const folder = await scaffolded(template);
    const read = (name) => readFileSync(join(folder, name), "utf8");
    expect(read(".gitignore")).toContain(".env");
    expect(read("README.md")).toMatch(new RegExp(`^# my-${template}\\n`));
    for (const name of Object.keys(JSON.parse(read("package.json")).golem.env ?? {})) {
      expect(read("README.md")).toContain(`\`${name}\``);
    }
  });

  test("type-checks", async () => {
    const folder = await scaffolded(template);
    expect(await run(folder, [binOf(folder, "tsc")])).toBe("");
  });

  test("passes its own tests", async () => {
    expect(await run(await scaffolded(template), ["npm", "test"])).toMatch(/Tests +\d+ passed \(\d+\)/);
  });

  test("passes golem check", async () => {
    const folder = await scaffolded(template);
    await run(folder, ["npm", "pkg", "set", `publishConfig.registry=${await emptyRegistry()}`]);
    const printed = await run(folder, [binOf(folder, "golem"), "check"]);
    expect(printed).toContain(`my-${template}@0.1.0 passed the check.`);
    // The one warning is about this package's tarball, which stands in for a published version.
    expect(printed.match(/^warning: .*/gm)).toEqual([expect.stringContaining("the dependency golem-agent-sdk is")]);
  });
});

test("the tools project's tests cover its source, and its set-up is not published", async () => {
  const folder = await scaffolded("tools");
  expect(await run(folder, ["npm", "test", "--", "--coverage"])).toMatch(/index\.ts( \| +100){4}/);
  expect(await run(folder, ["npm", "pack", "--dry-run", "--ignore-scripts"])).not.toMatch(/vitest|vscode|coverage/);
});

test("under dev, notes outlast a reload and a restart, and are kept in the project", async () => {
  const folder = await scaffolded("notes");
  const first = await dev(folder);
  expect(await first.say('saveNote text="Water the tomatoes."')).toBe("Saved as note 1.");
  appendFileSync(join(folder, "src/notebook.ts"), "\n");
  await first.shows("reloaded");
  expect(await first.say('saveNote text="Tomato seeds are in the shed."')).toBe("Saved as note 2.");
  first.child.kill("SIGTERM");
  await first.child;

  const found = JSON.parse(await (await dev(folder)).say("searchNotes query=tomato"));
  expect(found.map(({ id }) => id).sort()).toEqual([1, 2]);
  expect(existsSync(join(folder, ".golem/my-notes/data/notes.db"))).toBe(true);
});

test("the embeddings project tells onnxruntime's install script to download nothing", async () => {
  const inScript = ["npm", "exec", "--call", "node --print process.env.npm_config_onnxruntime_node_install"];
  expect(await run(await scaffolded("embeddings"), inScript)).toMatch(/^skip$/m);
});

test("a real model puts related sentences closer than unrelated ones", async () => {
  const model = "Xenova/all-MiniLM-L6-v2";
  const home = temporaryFolder();
  const host = await hostFor(await scaffolded("embeddings"), { env: { HOME: home } });
  // The sentences of a pair share their subject, but none of their telling words.
  const pairs = [
    ["The cat is asleep on the sofa.", "A kitten naps on a couch."],
    ["The central bank raised interest rates.", "Borrowing money has become more expensive."],
    ["I am allergic to peanuts.", "Eating nuts makes me ill."],
  ];
  const vectors = await host.provider("local").embed(model, pairs.flat());
  const similarity = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);
  const nearestTo = (vector) =>
    vectors.filter((other) => other !== vector).toSorted((a, b) => similarity(vector, b) - similarity(vector, a))[0];

  expect(vectors.map((vector) => vectors.indexOf(nearestTo(vector)))).toEqual([1, 0, 3, 2, 5, 4]);
  for (const vector of vectors) expect([vector.length, similarity(vector, vector)]).toEqual([384, expect.closeTo(1)]);
  expect(await checkProvider(host, { model })).toEqual(["embed"]);
  expect(host.output()).toMatch(/: [1-9]0% of 9\d MB.*: 100% of 9\d MB/s);
  expect(existsSync(join(home, ".cache/golem-embeddings", model, "onnx/model.onnx"))).toBe(true);
});

test("telegram, openai and tools, as three processes, carry a message through a tool call to its reply", async () => {
  const folders = [await scaffolded("telegram"), await scaffolded("openai"), await scaffolded("tools")];
  const [telegram, openai] = [await BotApi.start(), await startApi()];
  onTestFinished(() => telegram.close());
  onTestFinished(() => openai.close());
  const env = {
    TELEGRAM_API_URL: telegram.url,
    TELEGRAM_BOT_TOKEN: TOKEN,
    TELEGRAM_ALLOWED_USERS: String(OWNER),
    OPENAI_BASE_URL: openai.url,
    OPENAI_API_KEY: "sk-only-for-tests",
  };
  const host = await hostFor(...folders, { model: "openai:some/model", env });
  const args = JSON.stringify({ value: 10, from: "km", to: "mi" });
  const call = { id: "call00001", type: "function", function: { name: "convert", arguments: args } };
  openai.answers.push(completion({ tool_calls: [call] }, "tool_calls"), completion({ content: "About 6.2 miles." }));

  telegram.receive("How far is 10 km in miles?");

  await eventually(() => expect(telegram.sent).toMatchObject([{ chat_id: OWNER, text: "About 6.2 miles." }]));
  expect(new Set(host.registrations().map(({ callback_url }) => callback_url)).size).toBe(3);
  const [first, second] = openai.requests.map(({ body }) => body);
  expect(first.model).toBe("some/model");
  expect(first.tools.map((tool) => tool.function.name)).toEqual(["convert", "timeIn"]);
  expect(second.messages.slice(1)).toEqual([
    { role: "user", content: "How far is 10 km in miles?" },
    { role: "assistant", content: "", tool_calls: [call] },
    { role: "tool", content: "6.2137 mi", tool_call_id: "call00001" },
  ]);
});

describe("telegram, reminders and the host, as three processes", () => {
  const TOPIC = { chat: -500, message_thread_id: 7, is_topic_message: true };
  const [REPLY, REMINDER] = ["I will.", "Reminder: Take the bread out."];

  /** The reminder is set in a group's topic, where only knowing the conversation can bring it back. */
  async function setInTopic(inMinutes, reply, faults = []) {
    const telegram = await BotApi.start();
    onTestFinished(() => telegram.close());
    const env = { TELEGRAM_API_URL: telegram.url, TELEGRAM_BOT_TOKEN: TOKEN, TELEGRAM_ALLOWED_USERS: String(OWNER) };
    const host = await hostFor(await scaffolded("telegram"), await scaffolded("reminders"), { env });
    host.script({ call: "setReminder", args: { text: "Take the bread out.", inMinutes } }, reply);
    telegram.fail("sendMessage", ...faults);
    telegram.receive("@test_bot Remind me about the bread.", TOPIC);
    return { telegram, host };
  }

  function noneLeft(host) {
    return eventually(async () => expect(await host.call("listReminders")).toContain("No reminder is set."));
  }

  function expectInTopic({ telegram, host }, texts) {
    const inTopic = { chat_id: TOPIC.chat, message_thread_id: TOPIC.message_thread_id };
    expect(telegram.sent).toMatchObject(texts.map((text) => ({ ...inTopic, text })));
    expect(host.turns).toHaveLength(1);
    expect(host.turns[0].calls[0].result).toContain("It will come in this conversation.");
  }

  test("a message sets a reminder, both extensions are killed and started again, and it arrives in that chat", async () => {
    const { telegram, host } = await setInTopic(0.2, REPLY);
    await eventually(() => expect(telegram.sent).toHaveLength(1));
    const addresses = () => host.registrations().map(({ callback_url }) => callback_url);
    const before = addresses();
    // Until the channel has saved that its reply was sent, a kill makes it send that again.
    const state = join(host.stateDir, "my-telegram/data/chat/state.json");
    await eventually(() => expect(readFileSync(state, "utf8")).not.toContain(REPLY));
    await host.restart({ kill: true });
    expect(new Set([...before, ...addresses()]).size).toBe(4);
    await noneLeft(host);
    expectInTopic({ telegram, host }, [REPLY, REMINDER]);
  });

  test("a reminder that could be either of two users' finds out whose it is, and comes to them", async () => {
    const telegram = await BotApi.start();
    onTestFinished(() => telegram.close());
    const env = { TELEGRAM_API_URL: telegram.url, TELEGRAM_BOT_TOKEN: TOKEN, TELEGRAM_ALLOWED_USERS: `${OWNER},77` };
    const host = await hostFor(await scaffolded("telegram"), await scaffolded("reminders"), { env });
    const owners = held();
    host.script(
      owners.step,
      { call: "setReminder", args: { text: "See the doctor.", inMinutes: 0.001 } },
      REPLY,
      "Set.",
    );
    telegram.receive("Wait.");
    await eventually(() => expect(host.modelRequests).toHaveLength(1));
    telegram.receive("Remind me about the doctor.", { user: 77 });
    expect((await host.nextTask()).text).toContain("It will come in this conversation.");
    await noneLeft(host);
    expect(telegram.sent.filter(({ text }) => text.includes("doctor"))).toMatchObject([{ chat_id: 77 }]);
    owners.release("Done.");
  });

  test("a reminder that Telegram refuses stays due until it is delivered", async () => {
    // The agent's reply is held back, so that the refusals meet only the reminder.
    const reply = held();
    const refusals = Array(1000).fill(refusal(403, "Forbidden: bot was kicked"));
    const { telegram, host } = await setInTopic(0.001, reply.step, refusals);
    await eventually(async () => expect(await host.call("listReminders")).toMatch(/not delivered yet .*was kicked/));
    telegram.fail("sendMessage");
    await noneLeft(host);
    reply.release(REPLY);
    await eventually(() => expect(telegram.sent).toHaveLength(2));
    expectInTopic({ telegram, host }, [REMINDER, REPLY]);
  });
});
