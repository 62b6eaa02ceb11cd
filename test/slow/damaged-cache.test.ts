import { test } from "vitest";
import { DAMAGE, expectStartsDespite } from "../support/damaged-cache.js";

test.for(Object.keys(DAMAGE))("a start is unharmed by a cached file that is %s", (damage) =>
  expectStartsDespite(() => damage),
);
