import { runningExtension } from "../../extension/extension.js";
import { log } from "../../extension/log.js";
import { LOCK_GRACE_MS } from "../../protocol/limits.js";
import { isThenable } from "../../util/and-then.js";
import { setTimeLimit } from "../../util/time-limit.js";
import type { CallScope, Step } from "../call.js";
import { Cancellation } from "../cancellation.js";
import { Context } from "../context.js";
import { timedOut } from "../failures.js";
import type { Ticket } from "../lock.js";
import { errorOfMcpResult, isMcpResult } from "../results/mcp-result.js";

/** Runs the tool's function under its time limit. */
export const run: Step = (call, { args, ticket }) => {
  const { name, tool } = call;
  const { activities, calls } = runningExtension;
  // Each attempt has a cancellation of its own, so that middleware can retry one that timed out.
  const cancellation = new Cancellation();
  const scope: CallScope & { finished: boolean } = { label: name, finished: false, call, cancellation, ticket };
  const unlock = (): void => call.tools.policy.lock.release(ticket as Ticket);
  const finish = (): void => {
    scope.finished = true;
    unlock();
  };

  let result: unknown;
  try {
    if (call.cancellation.reason) throw call.cancellation.reason;
    result = activities.run(scope, () => tool.invoke(args, () => new Context(call, cancellation)));
  } catch (error) {
    finish();
    throw error;
  }
  if (!isThenable(result)) {
    finish();
    return Promise.resolve(unlessMcpError(name, result));
  }

  const noteEnd = calls.add(cancellation);
  const stopFollowing = call.cancellation.onCancel((reason) => cancellation.cancel(reason));
  let timer = setTimeLimit(() => {
    cancellation.cancel(timedOut(name, tool.timeout, scope.outputSoFar?.()));
    timer = setTimeLimit(() => {
      log.warn(`${name} ignores context.signal and is still running after its time limit; it has lost its lock.`);
      unlock();
      noteEnd();
    }, LOCK_GRACE_MS).unref();
  }, tool.timeout);
  // A cancelled call keeps its timer for the lock's sake, which is no reason to keep the process alive.
  cancellation.onCancel(() => timer.unref());
  const settled = Promise.resolve(result).finally(() => {
    clearTimeout(timer);
    stopFollowing();
    finish();
    noteEnd();
  });
  return cancellation.race(settled.then((value) => unlessMcpError(name, value)));
};

function unlessMcpError(tool: string, value: unknown): unknown {
  if (isMcpResult(value) && value.isError) throw errorOfMcpResult(tool, value);
  return value;
}
