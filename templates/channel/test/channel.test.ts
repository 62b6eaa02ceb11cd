import { startHost } from "golem-agent-sdk/testing";
import { afterAll, expect, test } from "vitest";
import { Terminal } from "../src/index.js";

const host = await startHost();
afterAll(() => host.close());

const channel = Object.assign(new Terminal(), { id: "terminal" });

test("registers its channel", () => {
  expect(host.registrations()[0]?.channels).toEqual([{ id: "terminal" }]);
});

test("posts a line and gives the reply", async () => {
  host.script("Hello to you.");
  expect(await channel.answer(host.client, "hello")).toBe("Hello to you.");
  expect(await host.nextTurn()).toMatchObject({ channel: "terminal", text: "hello" });
});

test("reports a failed turn", async () => {
  host.script(new Error("the model is down"));
  expect(await channel.answer(host.client, "hello")).toBe("The turn failed: the model is down");
});

test("keeps control characters off the terminal", async () => {
  host.script("\x1b[2Jone\r\ntwo\x07", new Error("\x1b[2Jdown"));
  expect(await channel.answer(host.client, "hello")).toBe("one\ntwo");
  expect(await channel.answer(host.client, "hello")).toBe("The turn failed: down");
});
