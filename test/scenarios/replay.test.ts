import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hostHere, precompiled } from "../support/in-process.js";
import { inspector } from "../support/inspector.js";
import { extension, golem, withPackages } from "../support/project.js";
import { background, eventually } from "../support/running.js";
import {
  DIARY,
  ERRANDS,
  FIXTURE,
  fileOf,
  ORDER_FIXTURE,
  provider,
  ranIn,
  readJson,
  recordingOf,
  shop,
  TEA,
} from "../support/shop.js";

const env = { SHOP_KEY: "another-key" };

test("every change is reported alike by the command and the kit, and an update accepts them and keeps the marks", async () => {
  const changes = {
    "cents: 250, tags": "cents: 300, tags",
    "Give an item's price.": "Give a price.",
    "price(item: string)": "price(item: string, count?: number)",
    " order, ": " ",
  };
  const folder = await precompiled(shop(changes));
  const file = fileOf(readFileSync(FIXTURE));
  const { stdout, exitCode } = await golem(["replay", file, "--dir", folder], { env });
  expect(exitCode).toBe(1);
  expect(stdout.replace(file, "FILE").trim()).toMatchInlineSnapshot(`
    "FILE: 5 differences (- recorded, + now)

      tool price: the description has changed
        - Give an item's price.
        + Give a price.

      tool price: the schema has changed
        + $.properties.count: {"type":"number"}

      tool order is gone: none of these extensions offers it

      turn 1, call 1, price {"item":"tea"}: the result has changed
        - $.cents: 250
        + $.cents: 300

      turn 2, call 1, order {"id":12345678901234567891}: the result has changed
        - error: invalid arguments for order: id needs a string (matching ^-?[0-9]+$), got 12345678901234567000
        + unknown tool: order

    Accept a change with \`golem replay --update\`. Mark a result that varies with "varies" in the file."
  `);

  const host = await hostHere(folder, { env });
  await expect(host.replay(file)).rejects.toMatchObject({ message: stdout.trim() });
  expect(readFileSync(file)).toEqual(readFileSync(FIXTURE));
  const copy = fileOf(readFileSync(FIXTURE));
  await host.replay(copy, { update: true });
  await host.replay(copy);

  expect(await golem(["replay", file, "--dir", folder, "--update"], { env })).toMatchObject({ exitCode: 0 });
  const [before, after] = [readJson(FIXTURE), readJson(file)];
  expect(after).toEqual(readJson(copy));
  expect(after.turns[0].rounds[0].calls[0].result.cents).toBe(300);
  expect(after.turns.slice(2)).toEqual(before.turns.slice(2));
  expect([after.tools.mail, after.tools.receipt]).toEqual([before.tools.mail, before.tools.receipt]);

  expect(await golem(["replay", "none.json"], { cwd: folder })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("there is no file none.json"),
  });
});

test("Ctrl-C during an update leaves the file as it was", async () => {
  const folder = shop({ "(text: string) => text": '(text: string) => (ran("echo"), new Promise(() => {}))' });
  const recording = recordingOf([[{ tool: "echo", arguments: { text: "a" }, result: "a" }]]);
  const file = fileOf(recording);
  const { child } = background(["replay", file, "--update"], { cwd: await precompiled(folder) });
  await eventually(() => expect(existsSync(join(folder, "ran.txt"))).toBe(true));
  child.kill("SIGINT");
  expect((await child).exitCode).toBe(130);
  expect(readJson(file)).toEqual(recording);
});

test("--model sends the recorded messages with today's tools, counts the choices, and runs no tool", async () => {
  const model = provider(`
    import { appendFileSync } from "node:fs";
    import { Provider } from "golem-agent-sdk";

    const call = (name, text) => ({ tool_calls: [{ id: "x", type: "function", function: { name, arguments: text } }] });
    const same = call("price", '{ "n": 1.0, "item": "tea" }');
    const replies = [same, call("price", '{"item":"Tea"}'), call("echo", "{}"), null];
    export class Puppet extends Provider {
      chat(model, messages, tools) {
        appendFileSync("asked.txt", JSON.stringify({ messages, tools }) + "\\n");
        if (messages.at(-1).role === "tool") return { content: "Any words." };
        const reply = model === "good" ? same : replies.shift();
        if (!reply) throw new Error("overloaded");
        return reply;
      }
    }`);
  const call = { tool: "price", arguments: { item: "tea", n: 1 }, result: TEA };
  const folder = shop({}, { "r.json": recordingOf([[call]], { price: { description: "An old description." } }) });
  for (const one of [folder, model]) await precompiled(one);
  const ask = (...more) => golem(["replay", "r.json", "--dir", ".", "--dir", model, ...more], { cwd: folder });

  const { stdout, exitCode } = await ask("--model", "puppet:poor", "--times", "4");
  expect(stdout).toMatchInlineSnapshot(`
    "r.json: puppet:poor, 4 runs
      turn 1: "Go."
        round 1: price {"item":"tea","n":1}
          same tools: 2 of 3; same tools and arguments: 1 of 3
          1 × price {"item":"Tea"}
          1 × echo {}
          1 × the provider failed: overloaded
        round 2: a reply with no tool call
          no tool: 4 of 4
      The model chose as recorded in 5 of 7 answers. In 1 round it did so in half of the runs or fewer. The provider failed 1 time."
  `);
  expect(exitCode).toBe(1);
  const { messages, tools } = JSON.parse(readFileSync(join(model, "asked.txt"), "utf8").trim().split("\n").at(-1));
  expect(tools.find(({ name }) => name === "price").description).toBe("Give an item's price.");
  expect(messages.slice(1)).toMatchObject([
    { role: "user", content: "Go." },
    { role: "assistant", tool_calls: [{ id: "call00001", function: { name: "price" } }] },
    { role: "tool", tool_call_id: "call00001", content: JSON.stringify(TEA) },
  ]);
  expect(await ask("--model", "puppet:good")).toMatchObject({ exitCode: 0 });
  expect(existsSync(join(folder, "ran.txt"))).toBe(false);
});

test("the calls of a stopped turn that were cut short or never began do not run in its replay", async () => {
  const cwd = extension(ERRANDS);
  const file = join(cwd, "stopped.json");
  const { post } = await inspector(cwd, [".", provider(), "--record", file, "--model", "puppet:any"]);
  const text = JSON.stringify(["mail", "hang", "mail"].map((name) => [name, "{}"]));
  const { id } = await post("turns", { conversation: "page", text, model: "puppet:any" });
  await eventually(() => expect(ranIn(cwd)).toBe("mail hang "));
  await post(`steps/${id}/cancel`);
  await eventually(() => expect(readJson(file).turns[0].rounds[0].calls).toHaveLength(3));
  rmSync(join(cwd, "ran.txt"));
  const { exitCode, stdout } = await golem(["replay", file], { cwd });
  expect([exitCode, ranIn(cwd)], stdout).toEqual([0, "mail "]);
});

test("late answers, stops and time limits replay in their order, and without the extension nothing is updated", async () => {
  const file = fileOf(readFileSync(ORDER_FIXTURE));
  const cwd = await precompiled(withPackages(extension(DIARY, { name: "diary" }), ["golem-agent-sdk"]));
  expect((await golem(["replay", file], { cwd })).stdout).toContain("no differences");
  const { stdout, exitCode } = await golem(["replay", file, "--update"], { cwd: await precompiled(shop()) });
  expect(stdout).toContain("it needs the extension diary. Name each extension's folder with --dir");
  expect([exitCode, stdout.includes("--update"), readFileSync(file)]).toEqual([1, false, readFileSync(ORDER_FIXTURE)]);
});
