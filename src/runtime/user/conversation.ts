import { Client } from "../client/client.js";
import { endsMidTurn, isRecent, savedConversation } from "../client/saved-turns.js";
import type { CallInfo } from "../extension/events.js";
import { log } from "../extension/log.js";
import { now } from "../util/clock.js";
import { describeThrown } from "../util/thrown.js";

type Found = { id: string; channel: string };

const known = new WeakMap<CallInfo, Found>();

/**
 * The host names no conversation in a call. But the one that waits for the call is in a turn, so if no other is, that
 * one is the caller.
 */
export async function callingConversation(call: CallInfo): Promise<Found | undefined> {
  if (call.parent) return callingConversation(call.parent);
  if (call.caller.origin !== "host") return undefined;
  if (!known.has(call) && !call.outcome) {
    const found = await onlyOneInTurn(Date.now() - (now() - call.startedAt)).catch((error) => {
      log.debug(`cannot tell which conversation called: ${describeThrown(error)}`);
      return undefined;
    });
    // Once the call has ended, its turn may have too, and the one that was found would be another's.
    if (found && !call.outcome) known.set(call, found);
  }
  const found = known.get(call);
  return found && { ...found };
}

async function onlyOneInTurn(calledAt: number): Promise<Found | undefined> {
  const client = Client.fromEnv();
  let found: Found | undefined;
  for (const summary of await client.conversations()) {
    const conversation = isRecent(summary, calledAt) && (await savedConversation(client, summary.id));
    if (!conversation || !endsMidTurn(conversation)) continue;
    if (found) return undefined;
    found = { id: summary.id, channel: summary.channel };
  }
  return found;
}
