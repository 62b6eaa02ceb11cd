import type { WebClient } from "@slack/web-api";
import type { Message } from "./messages.js";
import { fromAnotherCopy } from "./sent.js";

const DAY_SECONDS = 24 * 60 * 60;

/**
 * What may have been written in a direct chat and its threads while nothing was listening, oldest first. It leaves out what another copy
 * has answered, and ChatChannel drops what this one has seen.
 */
export async function missedIn(web: WebClient, channel: string, botId: string): Promise<Message[]> {
  const oldest = Date.now() / 1000 - DAY_SECONDS;
  const isAnothers = fromAnotherCopy();
  // An upload tells only its file's id.
  const isSettled = ({ user, ts = "", files }: Message): boolean =>
    Number(ts) < oldest || (user === botId && isAnothers(files?.[0]?.id ?? ts, Number(ts) * 1000));
  const unsettled = (inOrder: Message[]): Message[] => inOrder.slice(inOrder.findLastIndex(isSettled) + 1);
  // Asked for those after a time, Slack would give the oldest of them.
  const { messages = [] } = await web.conversations.history({ channel, limit: 100 });
  const missed = unsettled(messages.toReversed());
  for (const { ts = "" } of messages.filter(({ latest_reply }) => Number(latest_reply) >= oldest)) {
    const thread = await web.conversations.replies({ channel, ts, oldest: oldest.toFixed(0) });
    missed.push(...unsettled((thread.messages ?? []).filter((reply) => reply.ts !== ts)));
  }
  return missed.sort((a, b) => Number(a.ts) - Number(b.ts)).map((message) => ({ ...message, channel }));
}
