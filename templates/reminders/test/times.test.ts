import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { firstDue, show } from "../src/times.js";

// The clocks in Lisbon go forward at 01:00 on the next day.
beforeAll(() => void vi.setSystemTime("2027-03-27T12:00:00Z"));
afterAll(() => void vi.useRealTimers());

test.for([
  [{ inMinutes: 90 }, "Europe/Lisbon", "2027-03-27T13:30"],
  [{ at: "13:05" }, "Europe/Lisbon", "2027-03-27T13:05"],
  [{ at: "9:00" }, "Europe/Lisbon", "2027-03-28T08:00"],
  [{ at: "2027-03-28T01:30" }, "Europe/Lisbon", "2027-03-28T01:30"],
  [{ at: "2027-06-01 09:00" }, "Asia/Kolkata", "2027-06-01T03:30"],
  [{ at: "2027-06-01T09:00:00+02:00" }, "Asia/Kolkata", "2027-06-01T07:00"],
  [{ cron: "0 9 * * mon-fri" }, "America/New_York", "2027-03-29T13:00"],
] as const)("%j in %s is due at %s UTC", ([when, zone, due]) => {
  expect(firstDue(when, zone).toISOString()).toBe(`${due}:00.000Z`);
});

test.for([
  [{}, "exactly one of"],
  [{ inMinutes: 5, at: "09:00" }, "exactly one of"],
  [{ at: "tomorrow" }, 'such as "09:00"'],
  [{ at: "2027-02-30T09:00" }, 'such as "09:00"'],
  [{ at: "2027-03-27T11:00" }, "is not in the future. It is now Sat 2027-03-27 12:00 (UTC)."],
  [{ cron: "0 9 30 2 *" }, "is not in the future"],
  [{ cron: "* * * * * *" }, "five fields"],
  [{ cron: "2027-06-01T09:00" }, "five fields"],
] as const)("%j is refused", ([when, message]) => {
  expect(() => firstDue(when, "UTC")).toThrow(message);
});

test("a time is shown in its zone", () => {
  expect(show("2027-03-27T20:00:00Z", "Asia/Tokyo")).toBe("Sun 2027-03-28 05:00 (Asia/Tokyo)");
});
