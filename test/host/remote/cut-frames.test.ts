import { test } from "vitest";
import { CALL_CUTS, sweepCall } from "../../support/cuts.js";

test.for(CALL_CUTS)(
  "a call with streams whose %s is %s at every 19th byte is whole or fails, and runs at most once",
  ([, , cut]) => sweepCall(cut, 19),
);
