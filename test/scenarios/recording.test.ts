import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "golem-agent-sdk";
import { expect, test } from "vitest";
import { extension, golem, temporaryFolder, withPackages, write } from "../support/project.js";
import { dev, eventually } from "../support/running.js";
import { callsIn, provider, readJson, shop } from "../support/shop.js";

const KEY = "sk/live+0123456789";
const FILE = "test/recordings/all.json";
const withKey = () => shop({}, { ".env": `SHOP_KEY=${KEY}\n` });

test("a session that is killed leaves a file without secrets or paths, which replays in another folder with no key", async () => {
  const folder = withKey();
  const session = await dev(folder, [".", provider(), "--model", "puppet:m", "--record", FILE], { until: "Model:" });
  const [, url, token] = /GOLEM_URL=(\S+) GOLEM_TOKEN=(\S+)/.exec(session.printed());
  const client = new Client(url, token);
  const call = (conversation, ...calls) => client.send(conversation, "test", JSON.stringify(calls));

  await client.send("a", "test", "Soon later-known-value is a secret.");
  write(folder, { ".env": `SHOP_KEY=${KEY}\nOTHER_TOKEN=later-known-value\n` });
  await session.shows("reloaded");
  expect(readFileSync(join(folder, FILE), "utf8")).toContain("Soon [secret] is");
  await call("a", ["price", '{ "item": "tea" }'], ["price", '{"item":"unicorn"}'], ["nothing", "{}"]);
  await call("b", ["note", '{"text":"milk"}'], ["echo", '{"text": "cut'], ["order", '{"id":12345678901234567891}']);
  await call("a", ["note", '{"text":"eggs"}'], ["post_search", '{"query":"mail"}']);
  await call("a", ["post_call", '{"name":"mail","arguments":{"to":"ann"}}'], ["settings", ""], ["long", "{}"]);
  const [saved] = readdirSync(join(folder, ".golem/shop/results"));
  await call("a", ["exists", JSON.stringify({ path: join(folder, ".golem/shop/results", saved) })]);
  await call("a", ["echo", `{"text":"\\u0073${KEY.slice(1)} ${encodeURIComponent(KEY)} ${token}"}`]);
  await expect(call("b", ["echo", '{"text":"break down"}'])).rejects.toThrow("broke down");
  await eventually(() => expect(readJson(join(folder, FILE)).turns).toHaveLength(8));
  session.child.kill("SIGKILL");
  await session.child;

  const text = readFileSync(join(folder, FILE), "utf8");
  for (const leak of ["live", token, "later-known", folder, btoa(`ann:${KEY}`).slice(8, -4)])
    expect(text).not.toContain(leak);
  const recording = JSON.parse(text);
  expect(recording.turns.map(({ conversation }) => conversation).join("")).toBe("aabaaaab");
  expect(recording.turns[1].rounds).toEqual([
    {
      text: "One moment.",
      calls: [
        { tool: "price", arguments: { item: "tea" }, result: { item: "tea", cents: 250, tags: ["fresh", "local"] } },
        { tool: "price", arguments: { item: "unicorn" }, failed: true, result: "error: we have no unicorn" },
        { tool: "nothing", arguments: {}, failed: true, result: "unknown tool: nothing" },
      ],
    },
  ]);
  expect(recording.turns[2].rounds[0].calls.map((one) => one.arguments)).toEqual([
    { text: "milk" },
    '{"text": "cut',
    '{"id":12345678901234567891}',
  ]);
  expect(recording.turns[5].rounds[0].calls).toEqual([
    { tool: "exists", arguments: { path: `[golem:state]/shop/results/${saved}` }, result: "true" },
  ]);
  expect(recording.turns[7].error).toContain("the model broke down");
  expect(recording.tools.price).toMatchObject({ description: "Give an item's price.", parameters: { type: "object" } });
  expect(recording.tools).not.toHaveProperty("shirt");

  // The second copy would see the first one's notes, if files shared their state.
  const elsewhere = shop({}, { [FILE]: recording, "test/recordings/more/again.json": recording });
  const { stdout, exitCode } = await golem(["replay"], { cwd: elsewhere });
  const passed = `no differences in ${callsIn(recording).length - 1} calls. 1 mocked call did not run`;
  expect(stdout).toBe(`${FILE}: ${passed}\ntest/recordings/more/again.json: ${passed}\n2 of 2 recordings passed.`);
  expect(exitCode).toBe(0);
  expect(existsSync(join(elsewhere, ".golem"))).toBe(false);
});

test("a channel's turn is recorded with the approval that was given in its chat, and the channel does not run again", async () => {
  const source = `
    import { appendFileSync } from "node:fs";
    import { ChatChannel } from "golem-agent-sdk";

    export class Walkie extends ChatChannel {
      users = ["ann"];
      async listen(receive, stop) {
        appendFileSync("listened.txt", "x");
        this.say = (text) => receive({ id: text, chat: "ann", sender: "ann", text });
        await this.say("refund");
        await new Promise((resolve) => stop.addEventListener("abort", resolve));
      }
      async send(_chat, text, { choices }) {
        console.error("sent: " + text);
        if (choices) setImmediate(() => this.say("yes"));
      }
    }`;
  const section = { tools: undefined, channel: { id: "walkie", entrypoint: "./index.ts:Walkie" } };
  const channel = withPackages(extension(source, { name: "walkie", golem: section }), ["golem-agent-sdk"]);
  const folder = withKey();
  const { child } = await dev(folder, [".", channel, "--record", FILE], { until: "sent: refunded" });
  child.kill("SIGINT");
  await child;
  const [turn] = readJson(join(folder, FILE)).turns;
  expect(turn).toMatchObject({ conversation: "walkie:ann", channel: "walkie", reply: "refunded" });
  expect(turn.rounds[0].calls[0].questions).toEqual([{ kind: "approve", text: "refund {}", answer: "yes" }]);
  expect(await golem(["replay", "--dir", folder, "--dir", channel])).toMatchObject({ exitCode: 0 });
  expect(readFileSync(join(channel, "listened.txt"), "utf8")).toBe("x");
});

test("a file that is edited during the session is kept, and a replay points at the data that dev had", async () => {
  const folder = write(withKey(), { ".golem/shop/data/list.txt": "from yesterday\n" });
  const session = await dev(folder, ["--record", "r.json"]);
  await session.say("note text=milk");
  await eventually(() => expect(existsSync(join(folder, "r.json"))).toBe(true));
  writeFileSync(join(folder, "r.json"), "mine");
  await session.say("echo text=hi");
  await eventually(() => expect(session.printed()).toContain("the recording goes on in r-2.json"));
  session.child.stdin.end();
  expect((await session.child).exitCode).toBe(0);
  expect(readFileSync(join(folder, "r.json"), "utf8")).toBe("mine");

  const { stdout, exitCode } = await golem(["replay", "r-2.json"], { cwd: folder });
  expect(stdout).toContain("- from yesterday\n");
  expect(stdout).toContain("`golem dev` keeps its data in .golem/");
  expect(exitCode).toBe(1);

  const state = write(temporaryFolder(), { "shop/data/list.txt": "from yesterday\n" });
  const seeded = await golem(["replay", "r-2.json"], { cwd: folder, env: { GOLEM_STATE_DIR: state } });
  expect(seeded.exitCode).toBe(0);
  expect(readFileSync(join(state, "shop/data/list.txt"), "utf8")).toBe("from yesterday\n");
});

test("a crash is not replayed, a task that ends after the last turn is saved, and the end says what is left out", async () => {
  const folder = extension(`import { existsSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    const crash = () => process.exit(3);
    /** @background */
    const watch = async () => { while (!existsSync("go.txt")) await sleep(10); return "seen"; };
    export const tools = { crash, watch, hello: () => "hi" };`);
  const session = await dev(folder, ["--record", "r.json"]);
  await session.say("crash");
  await session.shows("reloaded");
  await session.say("hello");
  await session.say("watch");
  write(folder, { "go.txt": "" });
  await eventually(() => expect(callsIn(readJson(join(folder, "r.json"))).at(-1).result).toBe("seen"));
  session.child.stdin.end();
  await session.child;
  expect(session.printed()).toContain("Calls to crash met an extension that crashed or was not running");
  expect(callsIn(readJson(join(folder, "r.json"))).map(({ mock }) => mock)).toEqual([true, undefined, undefined]);
  expect(await golem(["replay", "r.json"], { cwd: folder })).toMatchObject({ exitCode: 0 });
});

test.each([
  ["no later call keeps the old code's results", false, [undefined], 1],
  ["a later call leaves a file that passes", true, [true, undefined], 0],
])("an edit during --record with %s", async (_, callsAgain, marks, exitCode) => {
  const source = (greeting) => `export const tools = { hello: () => "${greeting}" };`;
  const folder = extension(source("hi"));
  const session = await dev(folder, ["--record", "r.json"]);
  await session.say("hello");
  write(folder, { "index.ts": source("good day") });
  await session.shows("reloaded");
  if (callsAgain) await session.say("hello");
  session.child.stdin.end();
  await session.child;
  expect(callsIn(readJson(join(folder, "r.json"))).map(({ mock }) => mock)).toEqual(marks);
  expect(await golem(["replay", "r.json"], { cwd: folder })).toMatchObject({ exitCode });
});
