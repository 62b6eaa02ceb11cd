import type { WebClient } from "@slack/web-api";
import type { Message } from "./messages.js";

const DAY_SECONDS = 24 * 60 * 60;

/**
 * What was written in a direct chat while nothing was listening, oldest first. The list starts after the bot's last
 * message before `heardAt`, so it leaves out what another copy has answered. ChatChannel drops what this one has seen.
 */
export async function missedIn(web: WebClient, channel: string, heardAt: number): Promise<Message[]> {
  const oldest = String(Math.floor(Date.now() / 1000) - DAY_SECONDS);
  const { messages = [] } = await web.conversations.history({ channel, oldest, limit: 100 });
  const inOrder = messages.toReversed();
  const answered = inOrder.findLastIndex(({ bot_id, ts }) => bot_id && Number(ts) * 1000 < heardAt);
  return inOrder.slice(answered + 1).map((message) => ({ ...message, channel }));
}
