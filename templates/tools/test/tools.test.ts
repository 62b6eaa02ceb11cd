import { startHost } from "golem-agent-sdk/testing";
import { afterAll, expect, test } from "vitest";

// The extension runs as a real process, under an embedded host.
const host = await startHost();
afterAll(() => host.close());

test("converts between units", async () => {
  expect(await host.call("convert", { value: 100, from: "c", to: "f" })).toBe("212 f");
});

test("tells the model what to correct", async () => {
  expect(await host.callAsModel("timeIn", { zone: "Atlantis" })).toMatch(/^error: "Atlantis" is not a time zone/);
});

test("serves a whole turn", async () => {
  host.script({ call: "timeIn", args: { zone: "Asia/Tokyo", at: "2030-01-01T00:00:00Z" } }, "It is nine.");
  const turn = await host.send("What time is it in Tokyo?");
  expect(turn.calls[0]?.result).toContain("09:00:00");
  expect(turn.reply).toBe("It is nine.");
});
