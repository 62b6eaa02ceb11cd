import type { ResolvedTool } from "../../catalog/resolve.js";
import { warn } from "../../extension/log.js";
import { LOCK_GRACE_MS } from "../../protocol/limits.js";
import { type Frame, type Invocation, inFrame } from "../call.js";
import { Cancellation } from "../cancellation.js";
import { Context } from "../context.js";
import { asToolError, timedOut } from "../failures.js";
import type { Hold, Lock } from "../lock.js";
import type { Arguments } from "../types.js";

/** The last steps of the pipeline: lock and run. Gives a promise only when there is something to wait for. */
export function lockAndRun(tool: ResolvedTool, args: Arguments, invocation: Invocation, lock: Lock): unknown {
  if (invocation.cancellation.reason) throw invocation.cancellation.reason;
  const { concurrencySafe = true } = tool.options;
  const safe = typeof concurrencySafe === "function" ? concurrencySafe(args) : concurrencySafe;
  const hold: Hold = { exclusive: safe !== true, parent: invocation.parentHold };
  const waiting = lock.acquire(hold, invocation.cancellation);
  return waiting
    ? waiting.then(() => run(tool, args, invocation, lock, hold))
    : run(tool, args, invocation, lock, hold);
}

function run(tool: ResolvedTool, args: Arguments, invocation: Invocation, lock: Lock, hold: Hold): unknown {
  // Each attempt has a cancellation of its own, so that middleware can retry one that timed out.
  const cancellation = new Cancellation();
  const frame: Frame = { tool: tool.name, caller: invocation.caller, cancellation, hold, finished: false };
  const finish = (): void => {
    frame.finished = true;
    lock.release(hold);
  };

  let result: unknown;
  try {
    if (invocation.cancellation.reason) throw invocation.cancellation.reason;
    result = inFrame(frame, () => tool.invoke(args, new Context(tool, invocation, cancellation)));
  } catch (error) {
    finish();
    throw asToolError(tool.name, error);
  }
  if (typeof (result as Partial<PromiseLike<unknown>> | undefined)?.then !== "function") {
    finish();
    return result;
  }

  const stopFollowing = invocation.cancellation.onCancel((reason) => cancellation.cancel(reason));
  let timer = setTimeout(() => {
    cancellation.cancel(timedOut(tool.name, tool.timeout));
    timer = setTimeout(() => {
      warn(`${tool.name} ignores context.signal and is still running after its time limit; it has lost its lock.`);
      lock.release(hold);
    }, LOCK_GRACE_MS).unref();
  }, tool.timeout);
  // A cancelled call keeps its timer for the lock's sake, which is no reason to keep the process alive.
  cancellation.onCancel(() => timer.unref());
  const settled = Promise.resolve(result).finally(() => {
    clearTimeout(timer);
    stopFollowing();
    finish();
  });
  return cancellation.race(settled).catch((error) => Promise.reject(asToolError(tool.name, error)));
}
