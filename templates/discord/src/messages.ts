import {
  type APIMessage,
  type APIMessageComponentInteraction,
  MessageFlags,
  MessageType,
  type REST,
  Routes,
} from "discord.js";
import type { Incoming } from "golem-agent-sdk";
import { fromAnotherCopy } from "./sent.js";

const DAY_MS = 24 * 60 * 60_000;
/** Any other type is Discord's note of something, such as a pin. */
const WRITTEN = [MessageType.Default, MessageType.Reply];

/** In a server, the bot hears only a message that mentions it or replies to it. */
export function fromMessage(message: APIMessage & { guild_id?: string }, botId: string): Incoming | undefined {
  const { id, channel_id, guild_id, author, content, mentions, attachments } = message;
  if (author.bot || message.webhook_id || !WRITTEN.includes(message.type)) return undefined;
  if (guild_id && !mentions.some((user) => user.id === botId)) return undefined;
  return {
    id,
    chat: channel_id,
    isGroup: Boolean(guild_id),
    sender: author.id,
    text: content.replaceAll(`<@${botId}>`, "").replaceAll(`<@!${botId}>`, ""),
    files: attachments.map(({ filename, size, url }) => ({
      name: filename,
      size,
      isVoice: Boolean((message.flags ?? 0) & MessageFlags.IsVoiceMessage),
      download: (signal) => fetch(url, { signal }),
    })),
  };
}

export function fromPress({ id, channel, guild_id, member, user, data }: APIMessageComponentInteraction): Incoming {
  const sender = (member?.user ?? user)?.id ?? "";
  return { id, chat: channel.id, isGroup: Boolean(guild_id), sender, text: "", button: data.custom_id };
}

/**
 * What may have been written in a direct chat while nothing was listening, oldest first. It leaves out what another copy
 * has answered, and ChatChannel drops what this one has seen.
 */
export async function missedIn(rest: REST, chat: string): Promise<APIMessage[]> {
  const query = new URLSearchParams({ limit: "100" });
  const inOrder = ((await rest.get(Routes.channelMessages(chat), { query })) as APIMessage[]).toReversed();
  const isAnothers = fromAnotherCopy();
  const lastSettled = inOrder.findLastIndex(({ id, author, timestamp }) =>
    author.bot ? isAnothers(id, Date.parse(timestamp)) : Date.parse(timestamp) < Date.now() - DAY_MS,
  );
  return inOrder.slice(lastSettled + 1);
}
