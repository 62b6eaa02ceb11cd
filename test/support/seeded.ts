import fc from "fast-check";

/** Set FAULT_SEED to try other moments and places for the faults. */
const seed = Number(process.env.FAULT_SEED ?? 20_261);

export function seededIntegers(count, min, max) {
  return fc.sample(fc.noBias(fc.integer({ min, max })), { seed, numRuns: count });
}
