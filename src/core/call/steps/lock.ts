import type { Step } from "../call.js";
import type { Ticket } from "../lock.js";

/** Waits for the call's turn in its tool set. The next step gives the ticket back, when the tool has really ended. */
export const lock: Step = (call, { args, meta }, next) => {
  const { cancellation, hookTimer } = call;
  if (cancellation.reason) throw cancellation.reason;
  const { concurrencySafe = true } = call.tool.options;
  const safe = typeof concurrencySafe === "function" ? concurrencySafe(args) : concurrencySafe;
  const ticket: Ticket = { exclusive: safe !== true, parent: call.ticket };
  const lockAndRun = (): Promise<unknown> => {
    const waiting = call.tools.policy.lock.acquire(ticket, cancellation);
    const attempt = { args, meta, ticket };
    return waiting ? call.waitFor("lock", waiting).then(() => next(attempt)) : next(attempt);
  };
  return hookTimer ? hookTimer.pauseDuring(lockAndRun) : lockAndRun();
};
