import { runActivity } from "../../extension/activity.js";
import { setTimeLimit } from "../../util/time-limit.js";
import { deferred } from "../../util/waiting.js";
import type { Call, CallScope, Result, Step } from "../call.js";
import { Cancellation } from "../cancellation.js";
import { Context } from "../context.js";
import { timedOut } from "../failures.js";
import type { Ticket } from "../lock.js";
import { errorOfMcpResult, isMcpResult } from "../results/mcp-result.js";
import { ownersRuleFor } from "../rules.js";
import type { Arguments } from "../types.js";
import { permit } from "./permission.js";

/** One run of a tool's function. */
interface Run {
  result: Promise<Result>;
  /** Resolves when the function has really ended, which may be long after its caller was answered. */
  ended?: Promise<void>;
}

/** Waits for the call's turn in its tool set, and runs the tool while it holds the lock. */
export const runLocked: Step = (call, attempt, next) => {
  const { args, hookTimer } = attempt;
  const { cancellation } = call;
  if (cancellation.reason) throw cancellation.reason;
  const { lock } = call.tools.policy;
  const { concurrencySafe = true } = call.tool.options;
  const safe = typeof concurrencySafe === "function" ? concurrencySafe(args) : concurrencySafe;
  const ticket: Ticket = { exclusive: safe !== true, parent: call.ticket };

  function runAndUnlock(): Promise<Result> {
    const { result, ended } = runTool(call, args, ticket);
    if (ended) void ended.then(() => lock.unlock(ticket));
    else lock.unlock(ticket);
    return result;
  }
  function lockAndRun(): Promise<Result> {
    const waiting = lock.acquire(ticket, cancellation);
    return waiting ? runAfter(waiting) : runAndUnlock();
  }
  /** The owner may change a rule during the wait. The call is then judged again, and holds no lock while it asks. */
  function runAfter(waiting: Promise<void>): Promise<Result> {
    const { ownerRules } = call.extension;
    const ownersWord = (): string | undefined => {
      const rule = ownersRuleFor(ownerRules.current(), call.tool.rules.names);
      return ownerRules.problem ?? rule?.permission;
    };
    const before = ownersWord();
    return call.waitFor("lock", waiting).then(() => {
      const after = ownersWord();
      if (after === "allow" || (after === before && (after === undefined || after === "ask"))) return runAndUnlock();
      lock.unlock(ticket);
      return permit(call, attempt, (permitted) => runLocked(call, permitted, next));
    });
  }
  return hookTimer ? hookTimer.pauseDuring(lockAndRun) : lockAndRun();
};

/** Runs the tool's function under its time limit. */
function runTool(call: Call, args: Arguments, ticket: Ticket): Run {
  const { extension, name, tool } = call;
  // Each attempt has a cancellation of its own, so that middleware can retry one that timed out.
  const cancellation = new Cancellation();
  const scope: CallScope & { finished: boolean } = {
    extension,
    label: name,
    finished: false,
    call,
    cancellation,
    ticket,
  };
  const resultOf = (value: unknown): Result => {
    if (isMcpResult(value) && value.isError) throw errorOfMcpResult(name, value);
    return { value, shown: scope.shown };
  };

  let returned: unknown;
  try {
    if (call.cancellation.reason) throw call.cancellation.reason;
    call.hasRun = true;
    returned = runActivity(scope, () => tool.invoke(args, () => new Context(call, cancellation)));
    scope.finished = typeof (returned as Partial<PromiseLike<unknown>> | undefined)?.then !== "function";
    if (scope.finished) return { result: Promise.resolve(resultOf(returned)) };
  } catch (error) {
    scope.finished = true;
    return { result: Promise.reject(error) };
  }

  const ended = deferred();
  void ended.promise.then(extension.calls.add(cancellation));
  const stopFollowing = call.cancellation.onCancel((reason) => cancellation.cancel(reason));
  let timer = setTimeLimit(() => {
    cancellation.cancel(timedOut(name, tool.timeout, scope.outputSoFar?.()));
    timer = setTimeLimit(() => {
      extension.log.warn(
        `${name} ignores context.signal and is still running after its time limit; it has lost its lock.`,
      );
      ended.resolve();
    }, extension.limits.lockGrace).unref();
  }, tool.timeout);
  const settled = Promise.resolve(returned).finally(() => {
    clearTimeout(timer);
    stopFollowing();
    scope.finished = true;
    ended.resolve();
  });
  cancellation.onCancel((reason) => {
    // A cancelled call keeps its timer for the lock's sake, which is no reason to keep the process alive.
    timer.unref();
    extension.events.emit("call-abandoned", call, settled, reason);
  });
  return { result: cancellation.race(settled.then(resultOf)), ended: ended.promise };
}
