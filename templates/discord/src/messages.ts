import {
  type APIChatInputApplicationCommandInteraction,
  type APIMessage,
  type APIMessageComponentInteraction,
  type APIMessageSnapshotFields,
  MessageFlags,
  MessageType,
  type REST,
  Routes,
} from "discord.js";
import type { Incoming, IncomingFile } from "golem-agent-sdk";
import { fromAnotherCopy } from "./sent.js";

const DAY_MS = 24 * 60 * 60_000;
/** Any other type is Discord's note of something, such as a pin. */
const WRITTEN = [MessageType.Default, MessageType.Reply];
const UNREAD = "(a message that Discord does not let the bot read)";
const HINT =
  "Discord hides a message from me unless it mentions me as a user. Pick the entry with my picture, and not my role, or leave the mention on in a reply.";

export type Message = APIMessage & { guild_id?: string };

/** Whether a person wrote it. */
export function isWritten({ author, webhook_id, type }: Message): boolean {
  return !author.bot && !webhook_id && WRITTEN.includes(type);
}

/** In a server, the bot hears only a message that mentions it or its own role, or that replies to it. */
export function fromMessage(message: Message, botId: string, roleId?: string): Incoming | undefined {
  const { id, channel_id, guild_id, author, mentions, referenced_message: quoted } = message;
  const isMentioned = mentions.some((user) => user.id === botId);
  const isMeant = isMentioned || quoted?.author.id === botId || message.mention_roles.includes(roleId ?? "");
  if (guild_id && !isMeant) return undefined;
  const from = { id, chat: channel_id, isGroup: Boolean(guild_id), sender: author.id };
  const forward = forwardOf(message);
  // Discord does not say who wrote a forwarded message.
  if (forward) return { ...from, text: textOf(forward), files: filesOf(forward), forwardedFrom: "somebody" };
  if (guild_id && !isMentioned && !message.content && message.attachments.length === 0)
    return { ...from, text: "", reply: HINT };
  const original = quoted && (forwardOf(quoted) ?? quoted);
  const quotedFiles = original ? filesOf(original) : [];
  return {
    ...from,
    text: [`<@${botId}>`, `<@!${botId}>`, `<@&${roleId}>`].reduce(
      (text, name) => text.replaceAll(name, ""),
      message.content,
    ),
    files: filesOf(message),
    quotedFiles,
    quote:
      message.type === MessageType.Reply ? (original && textOf(original)) || (quotedFiles[0] ? "" : UNREAD) : undefined,
  };
}

/** A press of a button or a command from the menu. */
export function fromInteraction(
  interaction: APIMessageComponentInteraction | APIChatInputApplicationCommandInteraction,
): Incoming {
  const { id, channel, guild_id, member, user, data } = interaction;
  const from = { id, chat: channel.id, isGroup: Boolean(guild_id), sender: (member?.user ?? user)?.id ?? "" };
  return "custom_id" in data ? { ...from, text: "", button: data.custom_id } : { ...from, text: `/${data.name}` };
}

function forwardOf({ message_snapshots }: APIMessage): APIMessageSnapshotFields | undefined {
  return message_snapshots?.[0]?.message;
}

/** A bot's message often has its words in embeds alone. */
function textOf({ content, embeds }: APIMessageSnapshotFields): string {
  const embedded = embeds.flatMap(({ title, description, url, fields = [] }) => [
    ...[title, description, url],
    ...fields.map(({ name, value }) => `${name}: ${value}`),
  ]);
  return [content, ...embedded].filter(Boolean).join("\n");
}

function filesOf({ attachments, flags }: APIMessageSnapshotFields): IncomingFile[] {
  return attachments.map(({ filename, size, url }) => ({
    name: filename,
    size,
    isVoice: Boolean((flags ?? 0) & MessageFlags.IsVoiceMessage),
    download: (signal) => fetch(url, { signal }),
  }));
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
