import type { Outcome } from "../extension/events.js";
import type { Attempt, Call, Result, Step } from "./call.js";
import { asToolError, blame } from "./failures.js";
import { format } from "./steps/format.js";
import { limitHooks } from "./steps/limit-hooks.js";
import { limitResult } from "./steps/limit-result.js";
import { applyMiddleware } from "./steps/middleware.js";
import { permit } from "./steps/permission.js";
import { resolve } from "./steps/resolve.js";
import { runLocked } from "./steps/run.js";
import { validate } from "./steps/validate.js";

/** The first is outermost, so `limitResult` sees the result last. */
const STEPS: Step[] = [resolve, limitResult, format, limitHooks, validate, applyMiddleware, permit, runLocked];

/** The one way into a tool. It rejects only with a `ToolError`. */
export async function dispatch(call: Call): Promise<Result> {
  const { events, calls, aroundCall } = call.extension;
  const noteEnd = calls.add(call.cancellation);
  events.emit("call-began", call);
  try {
    const result = await aroundCall(call, () => runSteps(call, 0, { args: {}, meta: {} }));
    call.outcome = { value: result.value, text: result.text };
    return result;
  } catch (thrown) {
    const error = asToolError(call, thrown);
    const isPassedOn = call.nestedFailures?.has(error) && error !== call.cancellation.reason;
    call.outcome = { error: isPassedOn ? error : blame(call.name, error) };
    throw error;
  } finally {
    events.emit("call-ended", call, call.outcome as Outcome);
    noteEnd();
  }
}

function runSteps(call: Call, index: number, attempt: Attempt): Promise<Result> {
  return (STEPS[index] as Step)(call, attempt, (onward) => runSteps(call, index + 1, onward));
}
