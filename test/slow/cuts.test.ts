import { test } from "vitest";
import { CALL_CUTS, sweepCall, sweepTurn, TURN_CUTS } from "../support/cuts.js";

test.for(CALL_CUTS)(
  "a call with streams whose %s is %s at any byte is whole or fails, and runs at most once",
  ([, , cut]) => sweepCall(cut, 1),
  120_000,
);

test.for(TURN_CUTS)(
  "a connection %s at any byte of the host's answers never repeats a turn or spoils its reply",
  ([, reset]) => sweepTurn(reset, 1),
  120_000,
);
