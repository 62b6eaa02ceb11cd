import type { CallInfo, Found } from "../extension/events.js";
import type { Extension } from "../extension/extension.js";
import type { Activity } from "../extension/shared.js";
import { ToolError } from "../protocol/errors.js";
import { TELL_MS } from "../protocol/limits.js";
import { checkedUserMessage, type Screen, type UserMessage } from "../protocol/user.js";
import { describeThrown } from "../util/thrown.js";
import { setTimeLimit } from "../util/time-limit.js";
import { seconds } from "../util/waiting.js";
import { isOpen, onlyOf, possibleCallers, rootOf } from "./conversation.js";
import type { Address, Destination, Route } from "./person.js";
import { NobodyThere } from "./person.js";

/** How often a question is put where the person can only answer it, and the answer is not accepted. */
const ASKINGS = 3;

/** What the code that sends a message stems from, such as a call. */
export type Origin = Pick<Activity, "finished" | "call" | "isAnonymous"> | undefined;

interface Reach {
  origin: Origin;
  timeout: number;
  signals: (AbortSignal | undefined)[];
  accept?(text: string): unknown;
  /** No secret is hidden in it. */
  isVerbatim?: boolean;
}

/** Delivers a message, and gives the answer if one comes in time. It rejects as `unavailable` if it was not delivered. */
export async function reachUser(
  extension: Extension,
  given: UserMessage,
  { origin, timeout, signals, accept, isVerbatim }: Reach,
): Promise<string | undefined> {
  const asked = checkedUserMessage({ ...given, isScreened: Boolean(accept) });
  const hide = (text: string): string => (isVerbatim ? text : extension.secrets.redactData(text));
  const message = { ...asked, text: hide(asked.text), choices: asked.choices?.map(hide) };
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const faulty = new AbortController();
  const throwIfCancelled = (): void => {
    for (const signal of [...signals, faulty.signal]) signal?.throwIfAborted();
  };
  // An `accept` that throws ends the question with its error.
  const screen: Screen = async (text) => {
    try {
      return Boolean(await accept?.(text));
    } catch (error) {
      faulty.abort(error);
      abort();
      return false;
    }
  };
  throwIfCancelled();
  const timer = setTimeLimit(abort, timeout);
  for (const signal of signals) signal?.addEventListener("abort", abort);
  const asker = message.kind !== "tell" && origin?.call && !origin.finished ? rootOf(origin.call) : undefined;
  if (asker) asker.openQuestions++;
  try {
    const destination = {
      ...(await destinationOf(extension, origin, message)),
      isForOwner: message.kind === "approve",
      isTell: message.kind === "tell",
    };
    const deliver = await extension.person.routeTo(destination, stop.signal);
    stop.signal.throwIfAborted();
    const answer = await (accept
      ? askUntilAccepted(deliver, message, stop.signal, screen)
      : deliver(message, stop.signal));
    if (message.kind !== "tell") throwIfCancelled();
    return asked.choices?.[message.choices?.indexOf(answer as string) ?? -1] ?? answer;
  } catch (error) {
    throwIfCancelled();
    if (error instanceof ToolError) throw error;
    const reason = stop.signal.aborted ? `it was not delivered within ${seconds(timeout)}` : describeThrown(error);
    throw new ToolError(`cannot reach the user: ${reason}`, { kind: "unavailable" });
  } finally {
    clearTimeout(timer);
    if (asker) asker.openQuestions--;
    for (const signal of signals) signal?.removeEventListener("abort", abort);
  }
}

async function askUntilAccepted(
  deliver: Route,
  question: UserMessage,
  signal: AbortSignal,
  screen: Screen,
): Promise<string | undefined> {
  let accepted: string | undefined;
  const screenOnce: Screen = async (text) => {
    if (text !== accepted && (await screen(text))) accepted = text;
    return text === accepted;
  };
  for (let count = 0; count < ASKINGS && !signal.aborted; count++) {
    const answer = await deliver(question, signal, screenOnce);
    if (answer === undefined || (await screenOnce(answer))) return answer;
  }
  return undefined;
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

/** The conversation that made a call, if only one can have. Where a chat's users could be confused, it finds out. */
export async function callingConversation(
  extension: Extension,
  call: CallInfo,
): Promise<Pick<Found, "id" | "channel"> | undefined> {
  let callers = await possibleCallers(extension, call);
  if (isOpen(callers) && !call.outcome && (await obstacleAt(extension, { callers }))?.doubt)
    callers = await possibleCallers(extension, call, true);
  const only = onlyOf(callers);
  return only && { id: only.id, channel: only.channel };
}

/** Why an event for this address would not be taken just now, or nothing if it would. */
export function obstacleAt({ person }: Extension, address: Address): Promise<NobodyThere | undefined> {
  return person.inboxFor(address, AbortSignal.timeout(TELL_MS)).then(
    () => undefined,
    (error) => (error instanceof NobodyThere ? error : new NobodyThere(describeThrown(error))),
  );
}

export async function destinationOf(
  extension: Extension,
  origin: Origin,
  { kind, conversation: given }: Omit<UserMessage, "text">,
  findsOut = false,
): Promise<Destination> {
  const call = origin?.finished ? undefined : origin?.call;
  if (given && kind === "tell") return { call, given, callers: [] };
  const callers = origin?.call
    ? await possibleCallers(extension, origin.call, findsOut)
    : origin?.isAnonymous
      ? undefined
      : [];
  // Code that a call has left running may serve anybody by now, so it does not write to that call's chat by itself.
  const calling = call && onlyOf(callers)?.id;
  const mayFindOut = call && !given && !findsOut && isOpen(callers);
  return {
    call,
    given,
    calling,
    callers,
    findOut: mayFindOut ? () => destinationOf(extension, origin, { kind }, true) : undefined,
  };
}
