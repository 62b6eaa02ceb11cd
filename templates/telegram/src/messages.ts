import type { Incoming, IncomingFile } from "golem-agent-sdk";
import type { CallbackQuery, Message, MessageOrigin, UserFromGetMe } from "grammy/types";
import type { WithFile } from "./files.js";
import { firstIdOf } from "./supergroups.js";
import { textOf } from "./text.js";

const GREETING = "Hello. Write to me, and Golem answers. You can send photos and files too, and /help tells you more.";
/** From this length, ChatChannel takes a text for a part of a paste. */
const PART_LENGTH = 1500;
/** The sender of one of these is told that the bot cannot read it. */
const UNREADABLE = ["sticker", "poll", "story", "checklist", "dice", "paid_media", "forward_origin"] as const;

type FilesOf = (message: WithFile) => IncomingFile[];

/** Reads the messages of one bot. */
export class Messages {
  readonly #bot: UserFromGetMe;
  readonly #filesOf: FilesOf;
  /** The last message that was for the bot, by group and sender. Only the first of several parts names the bot. */
  readonly #addressed = new Map<string, Message>();

  constructor(bot: UserFromGetMe, filesOf: FilesOf) {
    this.#bot = bot;
    this.#filesOf = filesOf;
  }

  /** `undefined` for one that is not for the bot. */
  read(message: Message): Incoming | undefined {
    const { from, chat, sender_chat, forward_origin, media_group_id, external_reply } = message;
    // All who write anonymously or as a channel, in every group, have the same stand-in user id.
    if (!from || sender_chat) return undefined;
    const [written, files] = [textOf(message), this.#filesOf(message)];
    // Telegram's own notes, such as that somebody has joined, are messages too.
    if (!written && files.length === 0 && !UNREADABLE.some((kind) => message[kind])) return undefined;
    if (chat.type !== "private" && !this.#isForBot(message)) return undefined;
    const text = forward_origin ? written : this.#withoutName(written);
    const quoted = repliedTo(message);
    const original = quoted ?? external_reply;
    // Another bot's messages are counted from 1 again, as are those of a group that has become a supergroup.
    const id = [this.#bot.id, ...(firstIdOf(chat.id) === chat.id ? [] : [chat.id]), message.message_id].join(":");
    return {
      id,
      ...chatOf(message),
      sender: String(from.id),
      text,
      files,
      quote: original && (message.quote?.text || (quoted && textOf(quoted)) || "(no text)"),
      quotedFiles: original && this.#filesOf(original),
      forwardedFrom: forward_origin && authorOf(forward_origin),
      // The comment on a forward comes ahead of it, so any message may be the first of several.
      batch: media_group_id ?? id,
      reply: !forward_origin && /^\/start(\s|$)/.test(text) ? GREETING : undefined,
    };
  }

  /** A bot that is an admin, or has no privacy mode, gets all that is said in a group. */
  #isForBot(message: Message): boolean {
    const key = `${chatOf(message).chat} ${message.from?.id}`;
    const last = this.#addressed.get(key);
    if (!(last && continues(last, message)) && !this.#namesBot(message)) return false;
    this.#addressed.set(key, message);
    return true;
  }

  #namesBot(message: Message): boolean {
    const { text = message.caption ?? "", entities = message.caption_entities ?? [], forward_origin } = message;
    const name = `@${this.#bot.username}`.toLowerCase();
    if (repliedTo(message)?.from?.id === this.#bot.id) return true;
    return (
      !forward_origin &&
      entities.some((entity) => {
        const words = text.slice(entity.offset, entity.offset + entity.length).toLowerCase();
        if (entity.type === "bot_command") return entity.offset === 0 && (!words.includes("@") || words.endsWith(name));
        return entity.type === "text_mention"
          ? entity.user.id === this.#bot.id
          : entity.type === "mention" && words === name;
      })
    );
  }

  /** A username has only letters, digits and `_`. */
  #withoutName(text: string): string {
    return text
      .replace(new RegExp(`^(/\\w+)?@${this.#bot.username}\\b[,:]?| @${this.#bot.username}$`, "gi"), "$1")
      .trim();
  }
}

export function fromPress({ id, from, message, data }: CallbackQuery): Incoming | undefined {
  return message && { id: `press:${id}`, ...chatOf(message), sender: String(from.id), text: "", button: data ?? "" };
}

/** Outside a forum, a reply has a thread id too, but belongs to the chat's one conversation. */
function chatOf({ chat, is_topic_message, message_thread_id }: Message): Pick<Incoming, "chat" | "isGroup"> {
  return {
    chat: is_topic_message ? `${firstIdOf(chat.id)}:${message_thread_id}` : String(firstIdOf(chat.id)),
    isGroup: chat.type !== "private",
  };
}

function continues(last: Message, { media_group_id, date, forward_origin }: Message): boolean {
  if (media_group_id && media_group_id === last.media_group_id) return true;
  return date - last.date <= 1 && (forward_origin !== undefined || (last.text?.length ?? 0) >= PART_LENGTH);
}

/** In a forum, a message that replies to nothing names the note that began its topic. */
function repliedTo({ reply_to_message }: Message): Message | undefined {
  return reply_to_message?.forum_topic_created ? undefined : reply_to_message;
}

function authorOf(origin: MessageOrigin): string {
  if (origin.type === "hidden_user") return origin.sender_user_name;
  if (origin.type === "user") return [origin.sender_user.first_name, origin.sender_user.last_name].join(" ").trim();
  return (origin.type === "chat" ? origin.sender_chat : origin.chat).title ?? "a chat";
}
