import type { Extension } from "../extension/extension.js";
import type { Activity } from "../extension/shared.js";
import { ToolError } from "../protocol/errors.js";
import { TELL_MS } from "../protocol/limits.js";
import { checkedUserMessage, type UserMessage } from "../protocol/user.js";
import { describeThrown } from "../util/thrown.js";
import { setTimeLimit } from "../util/time-limit.js";
import { seconds } from "../util/waiting.js";
import { possibleCallers } from "./conversation.js";
import type { Destination } from "./person.js";
import { NobodyThere } from "./person.js";

/** What the code that sends a message stems from, such as a call. */
type Origin = Pick<Activity, "finished" | "call" | "isAnonymous"> | undefined;

interface Reach {
  origin: Origin;
  timeout: number;
  signals: (AbortSignal | undefined)[];
}

/** Delivers a message, and gives the answer if one comes in time. It rejects as `unavailable` if it was not delivered. */
export async function reachUser(
  extension: Extension,
  given: unknown,
  { origin, timeout, signals }: Reach,
): Promise<string | undefined> {
  const asked = checkedUserMessage(given);
  const hide = (text: string): string => extension.secrets.redactData(text);
  const message = { ...asked, text: hide(asked.text), choices: asked.choices?.map(hide) };
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const throwIfCancelled = (): void => {
    for (const signal of signals) signal?.throwIfAborted();
  };
  throwIfCancelled();
  const timer = setTimeLimit(abort, timeout);
  for (const signal of signals) signal?.addEventListener("abort", abort);
  try {
    const destination = {
      ...(await destinationOf(extension, origin, message)),
      isForOwner: message.kind === "approve",
    };
    const deliver = await extension.person.routeTo(destination, stop.signal);
    stop.signal.throwIfAborted();
    const answer = await deliver(message, stop.signal);
    if (message.kind !== "tell") throwIfCancelled();
    return asked.choices?.[message.choices?.indexOf(answer as string) ?? -1] ?? answer;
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

export async function canReachUser(extension: Extension, given: string | undefined, origin: Origin): Promise<boolean> {
  const signal = AbortSignal.timeout(TELL_MS);
  try {
    await extension.person.routeTo(
      await destinationOf(extension, origin, { kind: "tell", conversation: given }),
      signal,
    );
    return true;
  } catch (error) {
    if (error instanceof NobodyThere || signal.aborted) return false;
    throw error;
  }
}

async function destinationOf(
  extension: Extension,
  origin: Origin,
  { kind, conversation: given }: Omit<UserMessage, "text">,
): Promise<Destination> {
  const call = origin?.finished ? undefined : origin?.call;
  if (given && kind === "tell") return { call, given, callers: [] };
  const callers = origin?.call ? await possibleCallers(extension, origin.call) : origin?.isAnonymous ? undefined : [];
  return { call, given, callers };
}
