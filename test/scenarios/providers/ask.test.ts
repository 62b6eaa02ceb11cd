import { join } from "node:path";
import { expect, test } from "vitest";
import { asker, askerIn, parrot } from "../../support/asker.js";
import { precompiled } from "../../support/in-process.js";
import { inspector } from "../../support/inspector.js";
import { golem, ROOT } from "../../support/project.js";
import { eventually } from "../../support/running.js";
import { readJson } from "../../support/shop.js";

test("under dev, model.ask uses --model, and shows in the timeline and in a recording", async () => {
  const folder = await precompiled(askerIn());
  const page = await inspector(folder, [
    ".",
    await precompiled(parrot),
    "--model",
    "parrot:small",
    "--record",
    "asks.json",
  ]);
  const feed = await page.follow();
  expect(await page.say("call Hello")).toBe("small: Hello");
  const [ask] = feed.under(await feed.step({ kind: "call", name: "ask", status: "done" }));
  expect(ask).toMatchObject({ kind: "model", name: "parrot:small", status: "done", input: "Hello" });
  expect(JSON.parse((await page.get(`steps/${ask.id}`)).input)).toEqual({
    model: "small",
    messages: [{ role: "user", content: "Hello" }],
  });
  expect(await page.say("call fail")).toBe("error: the model did not answer: 402 no credit");
  await feed.step({ kind: "model", status: "failed" });
  const fixture = readJson(join(ROOT, "test/fixtures/recording-format-2-asks.json"));
  for (const tool of Object.values(fixture.tools)) tool.extension = "asker";
  // The file is written just after the reply is sent.
  await eventually(() => expect(readJson(join(folder, "asks.json"))).toEqual(fixture));

  await page.post("turns", { conversation: "c", text: "call Hi", model: "parrot:other" });
  await feed.step({ kind: "turn", output: "other: Hi" });
  const { id } = await page.post("turns", { conversation: "c", text: "call wait", model: "parrot:small" });
  await page.shows("waiting");
  await page.post(`steps/${id}/cancel`);
  await feed.step({ kind: "model", input: "wait", status: "cancelled" });
  await page.shows("ended");
});

test("with no model, dev and call say how to get one", async () => {
  const cwd = await precompiled(asker);
  const [inDev, called] = await Promise.all([
    golem(["dev"], { cwd, input: "ask Hi\n" }),
    golem(["call", "ask", "Hi"], { cwd }),
  ]);
  expect(inDev.stdout).toContain("error: there is no model to ask: start `golem dev` with --model <provider>:<model>");
  expect(called.stderr).toContain("there is no model to ask: this runs without Golem. Use `golem dev --model");
});
