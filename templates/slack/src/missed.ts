import type { WebClient } from "@slack/web-api";
import type { Message } from "./messages.js";
import { fromAnotherCopy } from "./sent.js";

const DAY_MS = 24 * 60 * 60_000;

/**
 * What may have been written in a direct chat while nothing was listening, oldest first. It leaves out what another copy
 * has answered, and ChatChannel drops what this one has seen.
 */
export async function missedIn(web: WebClient, channel: string, botId: string): Promise<Message[]> {
  // Asked for those after a time, Slack would give the oldest of them.
  const { messages = [] } = await web.conversations.history({ channel, limit: 100 });
  const inOrder = messages.toReversed();
  const isAnothers = fromAnotherCopy();
  const lastSettled = inOrder.findLastIndex(({ user, ts = "", files }) => {
    const sentAt = Number(ts) * 1000;
    // An upload tells only its file's id.
    return sentAt < Date.now() - DAY_MS || (user === botId && isAnothers(files?.[0]?.id ?? ts, sentAt));
  });
  return inOrder.slice(lastSettled + 1).map((message) => ({ ...message, channel }));
}
