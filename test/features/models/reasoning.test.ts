import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import STORED from "../../fixtures/reasoning-format-1.json";
import { hostHere, unchanging } from "../../support/in-process.js";
import { asAfterKill } from "../../support/launch-here.js";
import { extension, temporaryFolder, write } from "../../support/project.js";
import { eventually } from "../../support/running.js";

// Given "think <text> <times>", it calls two tools with ids that it always uses. Otherwise it shows what it was given.
const folder = unchanging(
  extension(
    `// @ts-nocheck
import { Provider } from "golem-agent-sdk";
import { withReasoning } from "golem-agent-sdk/models";
const call = (id) => ({ id, type: "function", function: { name: "clock", arguments: "{}" } });
export class Thinker extends Provider {
  chat(model, messages) {
    return withReasoning(model, messages, async (history) => {
      const [order, text, times = 1] = history.at(-1).content.split(" ");
      if (order === "think") return { tool_calls: [call("call_0"), call("call_1")], reasoning: text?.repeat(times) };
      const refuses = order === "fail" || (order === "refuse" && history.some(({ reasoning }) => reasoning));
      if (refuses) throw Object.assign(new Error("invalid signature"), { status: Number(text) });
      return { content: JSON.stringify(history), reasoning: "of a plain answer" };
    });
  }
}`,
    { golem: { tools: undefined, provider: { id: "thinker", entrypoint: "./index.ts:Thinker" } } },
  ),
);

const user = (content) => ({ role: "user", content });
const keptIn = (host) => join(host.stateDir, "sample/data/reasoning");
const filesOf = (host) => readdirSync(keptIn(host)).map((name) => join(keptIn(host), name));

/** A round as the host saves it. */
async function round(host, order) {
  const reply = await host.provider("thinker").chat("m", [user(order)]);
  return [reply, ...reply.tool_calls.map(({ id }) => ({ role: "tool", content: "9", tool_call_id: id }))];
}

async function seen(host, messages, { model = "m", order = "show" } = {}) {
  const history = JSON.parse((await host.provider("thinker").chat(model, [...messages, user(order)])).content);
  return history
    .slice(0, -1)
    .map(({ reasoning, tool_calls, tool_call_id }) => tool_call_id ?? [reasoning, ...tool_calls.map(({ id }) => id)]);
}

const restored = (reasoning) => [[reasoning, "call_0", "call_1"], "call_0", "call_1"];
const portable = expect.stringMatching(/^[A-Za-z\d]{9}$/);
const LOST = [[undefined, portable, portable], portable, portable];

test("each conversation gets its own reasoning and the server's ids back, also after a SIGKILL", async () => {
  const killed = await hostHere(folder);
  const [first, second, plain] = await Promise.all(
    ["think one", "think two", "think"].map((order) => round(killed, order)),
  );
  const host = await asAfterKill(killed, [folder]);
  expect(await seen(host, first)).toEqual(restored("one"));
  expect(await seen(host, [...second, ...first])).toEqual([...restored("two"), ...restored("one")]);
  expect(await seen(host, [...first, ...plain])).toEqual([...restored("one"), ...restored(undefined)]);
  expect(await seen(host, first, { model: "another" })).toEqual(LOST);
  expect(filesOf(host).map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600]);
});

test("the oldest unused goes when the folder is full, and a reply that is too large is not kept", async () => {
  const host = await hostHere(folder);
  const [inUse, idle] = [await round(host, "think a"), await round(host, "think b")];
  for (let count = 1; count <= 24; count++) {
    await round(host, "think c 1000000");
    expect(await seen(host, inUse)).toEqual(restored("a"));
    expect(filesOf(host).reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThanOrEqual(16 * 2 ** 20);
    if (count === 15) await host.restart();
  }
  expect(await seen(host, idle)).toEqual(LOST);
  expect(await seen(host, await round(host, "think d 3000000"))).toEqual(restored(undefined));
  await eventually(() => expect(host.output()).toContain("reasoning was not kept"));
});

test.for(["", "{", "null", '{"format":2,"ids":[],"reasoning":"newer"}'])(
  "a file that holds %j counts as gone",
  async (text) => {
    const host = await hostHere(folder);
    const messages = await round(host, "think a");
    writeFileSync(filesOf(host)[0], text);
    expect(await seen(host, messages)).toEqual(LOST);
  },
);

test("a folder that cannot be written costs the reasoning, and not the reply", async () => {
  const host = await hostHere(folder, {
    env: { GOLEM_STATE_DIR: write(temporaryFolder(), { "sample/data/reasoning": "" }) },
  });
  expect(await seen(host, await round(host, "think a"))).toEqual(restored(undefined));
});

test("reasoning that the server refuses is dropped, and only once the round has worked without it", async () => {
  const host = await hostHere(folder);
  const messages = await round(host, "think a");
  await expect(seen(host, messages, { order: "refuse 429" })).rejects.toThrow("invalid signature");
  await expect(seen(host, messages, { order: "fail 400" })).rejects.toThrow("invalid signature");
  expect(await seen(host, messages)).toEqual(restored("a"));
  expect(await seen(host, messages, { order: "refuse 400" })).toEqual(LOST);
  expect(await seen(host, messages)).toEqual(LOST);
});

test("a file of format 1 opens whole", async () => {
  const host = await hostHere(folder, { env: { GOLEM_STATE_DIR: write(temporaryFolder(), STORED.state) } });
  expect(await seen(host, STORED.messages)).toEqual(restored("Prüfen…"));
});
