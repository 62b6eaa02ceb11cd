import fc from "fast-check";
import { expect, test } from "vitest";
import { Work } from "../../../src/core/util/work.js";

test("it holds what a Set would, whatever is removed and however often", () => {
  const steps = fc.array(fc.option(fc.nat(20), { freq: 2 }), { maxLength: 60, size: "max" });
  const property = fc.property(steps, (removals) => {
    const [work, set, removers] = [new Work(), new Set(), []];
    for (const item of removals) {
      if (item === null) {
        set.add(removers.length);
        removers.push(work.add(removers.length));
      } else {
        set.delete(item);
        removers[item]?.();
      }
      expect([work.list(), work.isIdle]).toEqual([[...set], set.size === 0]);
    }
  });
  fc.assert(property, { seed: 1 });
});
