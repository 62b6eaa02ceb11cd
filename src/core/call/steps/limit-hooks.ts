import { PausableTimer } from "../../util/time-limit.js";
import type { Step } from "../call.js";
import { timedOut } from "../failures.js";

/** Hooks and middleware can hang too, so the tool's time limit and its cancellation also cover them. */
export const limitHooks: Step = (call, attempt, next) => {
  const { name, tool, cancellation } = call;
  const { validate, backfill } = tool.options;
  const hasHooks = tool.library || validate || backfill || call.tools.policy.middleware.length > 0;
  if (!hasHooks && tool.rules.always === "allow") return next(attempt);

  const timer = new PausableTimer(tool.timeout, () => cancellation.cancel(timedOut(name, tool.timeout)));
  try {
    const racing = cancellation.race(next({ ...attempt, hookTimer: timer }));
    racing.then(timer.stop, timer.stop);
    return racing;
  } catch (error) {
    timer.stop();
    throw error;
  }
};
