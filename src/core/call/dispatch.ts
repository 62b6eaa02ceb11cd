import { isTracing, withTracing } from "../../features/tracing/load.js";
import type { Outcome } from "../extension/events.js";
import { runningExtension } from "../extension/extension.js";
import type { Attempt, Call, Step } from "./call.js";
import { asToolError, blame } from "./failures.js";
import type { Part } from "./results/parts.js";
import { format } from "./steps/format.js";
import { limitHooks } from "./steps/limit-hooks.js";
import { limitResult } from "./steps/limit-result.js";
import { lock } from "./steps/lock.js";
import { applyMiddleware } from "./steps/middleware.js";
import { permit } from "./steps/permission.js";
import { resolve } from "./steps/resolve.js";
import { run } from "./steps/run.js";
import { validate } from "./steps/validate.js";

/** The first is outermost, so `limitResult` sees the result last. */
const STEPS: Step[] = [resolve, limitResult, format, limitHooks, validate, applyMiddleware, permit, lock, run];

/** A result, and the text of it if the caller wanted that. */
export interface Answer {
  value: unknown;
  text: string;
  /** For a caller that takes files: what to show in place of `text`, if anything. */
  parts: Part[] | undefined;
  /** `value` is over the tool's `maxResult`, and not for a model. */
  isShortened: boolean;
}

/** The one way into a tool. It rejects only with a `ToolError`. */
export async function dispatch(call: Call): Promise<Answer> {
  const { events, calls } = runningExtension;
  const noteEnd = calls.add(call.cancellation);
  events.emit("call-began", call);
  try {
    const starting = runningExtension.startLate?.();
    if (starting) await call.cancellation.race(starting);
    const value = await (isTracing() ? runTraced(call) : runSteps(call, 0, { args: {}, meta: {} }));
    call.outcome = { value, text: call.text };
    return { value, text: call.text ?? "", parts: call.parts, isShortened: call.isShortened };
  } catch (thrown) {
    const error = asToolError(call.name, thrown, call);
    const isPassedOn = call.nestedFailures?.has(error) && error !== call.cancellation.reason;
    call.outcome = { error: isPassedOn ? error : blame(call.name, error) };
    throw error;
  } finally {
    events.emit("call-ended", call, call.outcome as Outcome);
    noteEnd();
  }
}

/** An event could not make the span the active one while the steps run. */
function runTraced(call: Call): Promise<unknown> {
  const steps = (): Promise<unknown> => runSteps(call, 0, { args: {}, meta: {} });
  return withTracing(({ traceCall }) => traceCall(call, steps), steps);
}

function runSteps(call: Call, index: number, attempt: Attempt): Promise<unknown> {
  return (STEPS[index] as Step)(call, attempt, (onward) => runSteps(call, index + 1, onward));
}
