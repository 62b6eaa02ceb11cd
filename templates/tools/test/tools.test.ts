import { toolset } from "golem-agent-sdk";
import { startHost, type TestHost } from "golem-agent-sdk/testing";
import { afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { tools } from "../src/index.js";

describe("in this process", () => {
  // Mocks, fake timers and coverage reach these calls.
  const set = toolset(tools);
  afterEach(() => vi.useRealTimers());

  test("converts a length", async () => {
    expect(await set.call("convert", { value: 2, from: "km", to: "m" })).toBe("2000 m");
  });

  test("refuses a unit that it does not know, and units that do not match", async () => {
    await expect(set.call("convert", { value: 1, from: "km", to: "au" })).rejects.toMatchObject({
      kind: "invalid_input",
    });
    await expect(set.call("convert", { value: 1, from: "km", to: "kg" })).rejects.toThrow("km measures length");
  });

  test("shows the present time by default", async () => {
    vi.useFakeTimers({ now: new Date("2030-01-01T00:00:00Z") });
    expect(await set.call("timeIn", { zone: "Asia/Tokyo" })).toContain("09:00:00");
  });

  test("refuses a zone that does not exist", async () => {
    await expect(set.call("timeIn", { zone: "Atlantis" })).rejects.toThrow("is not a time zone");
  });
});

describe("under a host", () => {
  // The extension runs as a real process, under an embedded host. Coverage does not count it.
  let host: TestHost;
  beforeAll(async () => {
    host = await startHost();
    return () => host.close();
  }, 60_000);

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
});
