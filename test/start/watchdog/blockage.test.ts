import { expect, test } from "vitest";
import { TIME_LIMITS } from "../../../src/core/protocol/limits.js";
import { Blockage } from "../../../src/start/watchdog/blockage.js";

const NO_CALL = { id: 0, timeLimit: 0 };
const call = (id, seconds) => ({ id, timeLimit: seconds * 1000 });

/** The second at which a limit is passed, and that limit, when `running(second)` gives the call and its root. */
function verdict(running) {
  const blockage = new Blockage(TIME_LIMITS.blocked);
  for (let second = 1; second <= 2000; second++) {
    const [own, root = own] = running(second);
    const limit = blockage.add(1000, own, root);
    if (limit !== undefined) return [second, limit / 1000];
  }
  return "never";
}

test.each([
  ["a call ends the process at its time limit", () => [call(1, 45)], [45, 45]],
  ["a short limit still waits for 10 s", () => [call(1, 1)], [10, 1]],
  ["a limit above the default is honoured", () => [call(1, 900)], [900, 900]],
  ["code outside any call has 600 s", () => [NO_CALL], [600, 600]],
  ["a call is not charged for the one before it", (second) => [second <= 50 ? call(1, 600) : call(2, 20)], [70, 20]],
  [
    "short nested calls are charged to the call that makes them",
    (second) => [call(second + 1, 5), call(1, 30)],
    [30, 30],
  ],
  ["short calls from a loop outside any tool have 600 s in all", (second) => [call(second, 5), NO_CALL], [600, 600]],
])("%s", (_title, running, expected) => {
  expect(verdict(running)).toEqual(expected);
});
