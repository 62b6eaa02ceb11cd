import { endsMidTurn, isRecent, savedConversation } from "../../host/client/saved-turns.js";
import type { CallInfo } from "../extension/events.js";
import type { Extension } from "../extension/extension.js";
import { describeThrown } from "../util/thrown.js";
import type { Found } from "./person.js";

/** Whether each older conversation was in a turn, so that it is fetched once. The key has the time of its last save. */
const wasInTurn = new Map<string, boolean>();

/** The conversation that made a call, if only one can have. */
export async function callingConversation(extension: Extension, call: CallInfo): Promise<Found | undefined> {
  const [only, another] = (await possibleCallers(extension, call)) ?? [];
  return only && !another ? { ...only } : undefined;
}

/**
 * The host names no conversation in a call. But the one that waits for the call is in a turn, so it is among those that
 * are. The list is empty for a call that no turn made, and `undefined` when any conversation may have made it.
 */
export async function possibleCallers(extension: Extension, call: CallInfo): Promise<Found[] | undefined> {
  if (call.parent) return possibleCallers(extension, call.parent);
  if (call.caller.origin !== "host") return [];
  const known = extension.conversations;
  let found: Found[] | undefined;
  if (!known.has(call) && !call.outcome) {
    found = await conversationsInTurn(extension).catch((error) => {
      extension.log.debug(`cannot tell which conversation called: ${describeThrown(error)}`);
      return undefined;
    });
    // Once the call has ended, its turn may have too, and those that were found would be others'.
    if (call.outcome) found = undefined;
    if (found?.length === 1) known.set(call, found[0] as Found);
  }
  return known.has(call) ? [known.get(call) as Found] : found;
}

/** A round may last for any time, so only a turn from before the host started is known to be dead. */
async function conversationsInTurn({ client, installed }: Extension): Promise<Found[]> {
  const found: Found[] = [];
  for (const summary of await client.conversations()) {
    const { id, channel, updated_at } = summary;
    // The host may give its times in whole seconds.
    if (Date.parse(updated_at) + 1000 < (installed?.hostStartedAt ?? 0)) continue;
    const key = `${client.url} ${updated_at} ${id}`;
    let isInTurn = wasInTurn.get(key);
    if (isInTurn === undefined) {
      const conversation = await savedConversation(client, id);
      isInTurn = conversation !== undefined && endsMidTurn(conversation);
      if (!isRecent(summary) && conversation?.updated_at === updated_at) wasInTurn.set(key, isInTurn);
    }
    if (isInTurn) found.push({ id, channel });
  }
  return found;
}
