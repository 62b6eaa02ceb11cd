import type { WebClient } from "@slack/web-api";
import type { Message } from "./messages.js";
import { fromAnotherCopy } from "./sent.js";

const DAY_SECONDS = 24 * 60 * 60;

/**
 * What may have been written in a direct chat while nothing was listening, oldest first. It leaves out what another copy
 * has answered, and ChatChannel drops what this one has seen.
 */
export async function missedIn(web: WebClient, channel: string): Promise<Message[]> {
  const oldest = String(Math.floor(Date.now() / 1000) - DAY_SECONDS);
  const { messages = [] } = await web.conversations.history({ channel, oldest, limit: 100 });
  const inOrder = messages.toReversed();
  const isAnothers = fromAnotherCopy();
  const answered = inOrder.findLastIndex(({ bot_id, ts = "" }) => bot_id && isAnothers(ts, Number(ts) * 1000));
  return inOrder.slice(answered + 1).map((message) => ({ ...message, channel }));
}
