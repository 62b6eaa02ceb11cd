import { checkProvider, startHost } from "golem-agent-sdk/testing";
import { afterAll, expect, test } from "vitest";

// The extension runs as a real process, and the embedded host uses it as its model.
const host = await startHost({ model: "echo:small" });
afterAll(() => host.close());

test("does what it advertises", async () => {
  expect(await checkProvider(host)).toEqual(["chat"]);
});

test("answers a turn", async () => {
  const turn = await host.send("hello");
  expect(turn.reply).toBe('small heard "hello", and was offered 0 tools.');
});
