import { expect, test } from "vitest";
import { Arrivals } from "../../../src/toolchain/testing/arrivals.js";

test("a wait that times out beside others loses nothing", async () => {
  const arrivals = new Arrivals<string>();
  const [impatient, first, second] = [1, 2000, 2000].map((timeout) => arrivals.next(timeout));
  expect(await impatient).toBeUndefined();
  for (const item of ["a", "b", "c"]) arrivals.add(item);
  expect([await first, await second, await arrivals.next(2000)]).toEqual(["a", "b", "c"]);
});
