import { GolemError } from "../../core/protocol/errors.js";
import { SILENT_TURN_MS } from "../../core/protocol/limits.js";
import type { Conversation, ConversationSummary } from "../../core/protocol/wire.js";
import type { Client } from "./client.js";

/** `undefined` for one that has had no turn. */
export function savedConversation(client: Client, id: string): Promise<Conversation | undefined> {
  return client
    .conversation(id)
    .catch((error) => (error instanceof GolemError && error.status === 404 ? undefined : Promise.reject(error)));
}

/** The latest that it can have been saved, in milliseconds since 1970. The host may give its times in whole seconds. */
export function savedBy({ updated_at }: ConversationSummary): number {
  return Date.parse(updated_at) + 1000;
}

export function isRecent({ updated_at }: ConversationSummary): boolean {
  return Date.now() - Date.parse(updated_at) < SILENT_TURN_MS;
}

/** The host saves a turn as it starts and after each round, and only its last save ends in the agent's message. */
export function endsMidTurn({ messages }: Conversation): boolean {
  const role = messages.at(-1)?.role;
  return role === "user" || role === "tool";
}
