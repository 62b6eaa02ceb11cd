import type { CallInfo } from "../extension/events.js";
import { ToolError } from "../protocol/errors.js";
import { TELL_MS } from "../protocol/limits.js";
import { checkedUserMessage, type UserMessage } from "../protocol/user.js";
import { describeThrown } from "../util/thrown.js";
import { setTimeLimit } from "../util/time-limit.js";
import { seconds } from "../util/waiting.js";
import { callingConversation } from "./conversation.js";
import { findRoutes, NobodyThere, type Route } from "./routes.js";

interface Reach {
  /** The call that is running, if any. */
  call: CallInfo | undefined;
  timeout: number;
  signals: (AbortSignal | undefined)[];
}

/** Delivers a message, and gives the answer if one comes in time. It rejects as `unavailable` if it was not delivered. */
export async function reachUser(given: unknown, { call, timeout, signals }: Reach): Promise<string | undefined> {
  const message = checkedUserMessage(given);
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const throwIfCancelled = (): void => {
    for (const signal of signals) signal?.throwIfAborted();
  };
  throwIfCancelled();
  const timer = setTimeLimit(abort, timeout);
  for (const signal of signals) signal?.addEventListener("abort", abort);
  try {
    const calling = call && !message.conversation ? (await callingConversation(call))?.id : undefined;
    const destination = { call, given: message.conversation, calling, isForOwner: message.kind === "approve" };
    const answer = await deliver(message, await findRoutes(destination, stop.signal), stop.signal);
    if (message.kind !== "tell") throwIfCancelled();
    return answer;
  } catch (error) {
    throwIfCancelled();
    if (error instanceof ToolError) throw error;
    const reason = stop.signal.aborted ? `it was not delivered within ${seconds(timeout)}` : describeThrown(error);
    throw new ToolError(`cannot reach the user: ${reason}`, { kind: "unavailable" });
  } finally {
    clearTimeout(timer);
    for (const signal of signals) signal?.removeEventListener("abort", abort);
  }
}

export async function canReachUser(given: string | undefined, call: CallInfo | undefined): Promise<boolean> {
  const signal = AbortSignal.timeout(TELL_MS);
  try {
    await findRoutes({ call, given }, signal);
    return true;
  } catch (error) {
    if (error instanceof NobodyThere || signal.aborted) return false;
    throw error;
  }
}

async function deliver(message: UserMessage, routes: Route[], signal: AbortSignal): Promise<string | undefined> {
  let firstFailure: unknown;
  for (const route of routes) {
    signal.throwIfAborted();
    try {
      return (await route(message, signal)).answer;
    } catch (error) {
      firstFailure ??= error;
    }
  }
  throw firstFailure;
}
