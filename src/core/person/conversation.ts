import { endsMidTurn, isRecent, savedBy, savedConversation } from "../../host/client/saved-turns.js";
import type { CallInfo, Found } from "../extension/events.js";
import type { Extension } from "../extension/extension.js";
import { GolemError } from "../protocol/errors.js";
import { openingOf, relaysMessage } from "../protocol/wake.js";
import type { Conversation } from "../protocol/wire.js";
import { shorten } from "../util/text.js";
import { describeThrown } from "../util/thrown.js";

const OPENING_LENGTH = 1000;

interface LastTurn {
  savedAt: string;
  turn: Found;
  isRunning: boolean;
}

/** By host and conversation, so that each is fetched once for a save. */
const lastTurns = new Map<string, LastTurn>();

/**
 * The host names no conversation in a call. But the one that waits for the call is in a turn, so it is among those that
 * are. The list is empty for a call that no turn made, and `undefined` when any conversation may have made it. With
 * `findsOut`, the call becomes a task if that is the only way to tell several apart.
 */
export async function possibleCallers(
  extension: Extension,
  nested: CallInfo,
  findsOut = false,
): Promise<Found[] | undefined> {
  const call = rootOf(nested);
  if (call.caller.origin !== "host") return [];
  const known = extension.conversations;
  let found: Found[] | undefined;
  if (!known.has(call) && !call.outcome) {
    found = await lookUp(extension, call, findsOut).catch((error) => {
      extension.log.debug(`cannot tell which conversation called: ${describeThrown(error)}`);
      return undefined;
    });
    if (found?.length === 1) known.set(call, found[0] as Found);
  }
  return known.has(call) ? [known.get(call) as Found] : found;
}

async function lookUp(extension: Extension, call: CallInfo, findsOut: boolean): Promise<Found[] | undefined> {
  if (call.findCallers) return call.findCallers(findsOut);
  const found = await conversationsInTurn(extension);
  if (findsOut && isOpen(found) && !call.outcome) await call.becomeTask?.();
  // Once the call has become a task or has ended, its turn may have too, and those that were found would be others'.
  return (call as CallInfo).findCallers?.(findsOut) ?? (call.outcome ? undefined : found);
}

/**
 * A round may last for any time, so only a turn from before the host started is known to be dead. With `since`, in
 * milliseconds since 1970, a turn that has ended since then counts too.
 */
export async function conversationsInTurn({ client, installed }: Extension, since = Infinity): Promise<Found[]> {
  const found: Found[] = [];
  const summaries = await client.conversations();
  for (const summary of summaries) {
    const { id, updated_at: savedAt } = summary;
    if (savedBy(summary) < (installed?.hostStartedAt ?? 0)) continue;
    const key = `${client.url} ${id}`;
    let last = lastTurns.get(key);
    if (last?.savedAt !== savedAt) {
      const conversation = await savedConversation(client, id);
      last = conversation && { savedAt, turn: turnIn(conversation), isRunning: endsMidTurn(conversation) };
      // Two saves within a second may have one time. None can follow once the host has given another save a later one.
      const isFinal = !isRecent(summary) || savedBy(summary) < savedBy(summaries[0] ?? summary);
      if (last && isFinal && conversation?.updated_at === savedAt) lastTurns.set(key, last);
    }
    if (last && (last.isRunning || savedBy(summary) >= since)) found.push(last.turn);
  }
  return found;
}

/** The turn that a conversation's message belongs to. Default: its last. */
export function turnIn({ id, channel, messages }: Conversation, index = messages.length): Found {
  const turnAt = messages.findLastIndex(({ role }, at) => role === "user" && at <= index);
  const text = messages[turnAt]?.content ?? "";
  return { id, channel, turnAt, opening: shorten(openingOf(text), OPENING_LENGTH), relays: relaysMessage(text) };
}

/** Whether it is still open which conversation made a call. */
export function isOpen(callers: unknown[] | undefined): boolean {
  return callers === undefined || callers.length > 1;
}

/** The caller, where only one can be. */
export function onlyOf(callers: Found[] | undefined): Found | undefined {
  return callers?.length === 1 ? callers[0] : undefined;
}

/** Whether a conversation's id is that of a chat of this channel. */
export function owns({ channel }: { channel: string }, conversation: string | undefined): boolean {
  return conversation?.startsWith(`${channel}:`) ?? false;
}

/** The first call of a chain in this process. */
export function rootOf(call: CallInfo): CallInfo {
  return call.parent ? rootOf(call.parent) : call;
}

/** The turns of one conversation run one at a time, so a call cannot wait for another turn of its own conversation. */
export async function refuseCallingConversation(extension: Extension, call: CallInfo, id: string): Promise<void> {
  const callers = await possibleCallers(extension, call);
  if (!callers?.some((one) => one.id === id)) return;
  if (onlyOf(await possibleCallers(extension, call, true))?.id !== id || call.outcome) return;
  throw new GolemError(
    `${call.label} cannot send to ${JSON.stringify(id)}, the conversation that is calling it: each would wait for the other. Use agent.wake(text), which runs after this turn.`,
  );
}
