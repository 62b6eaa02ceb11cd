import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { endBurst, writeInBurst } from "../../../src/host/http/burst.js";

test("the first answer of a turn is written at once, and the others in order at its end", async () => {
  const written = [];
  for (const answer of [1, 2, 3]) writeInBurst(() => written.push(answer));
  expect(written).toEqual([1]);
  await setImmediate();
  expect(written).toEqual([1, 2, 3]);
});

test("a burst that is ended early writes each answer once", async () => {
  const written = [];
  for (const answer of [1, 2]) writeInBurst(() => written.push(answer));
  endBurst();
  expect(written).toEqual([1, 2]);
  await setImmediate();
  expect(written).toEqual([1, 2]);
});
