import { once, setMaxListeners } from "node:events";
import { Channel, type Client, GolemError } from "golem-agent-sdk";
import { Bot, type Context, type Filter, GrammyError } from "grammy";
import { Queues } from "./queues.js";
import { retryUntil } from "./retry.js";
import { readSettings } from "./settings.js";
import { splitMessage } from "./split.js";

type Incoming = Filter<Context, "message">;

/** Telegram shows the indicator for five seconds. */
const TYPING_MS = 4000;
/** A poll lasts 30 s, so a connection that is silent for longer is dead. */
const TIMEOUT_SECONDS = 60;

/** A Telegram bot. Each chat, and each topic of a forum, is one conversation. */
export class Telegram extends Channel {
  readonly #settings = readSettings();

  async run(client: Client, stop: AbortSignal): Promise<void> {
    const { token, apiRoot } = this.#settings;
    const bot = new Bot(token, { client: { apiRoot, timeoutSeconds: TIMEOUT_SECONDS } });
    const queues = new Queues(report);
    // Every conversation that is waiting for a reply listens to it.
    setMaxListeners(0, stop);
    bot.api.config.use(retryUntil(stop));
    // grammY handles one update at a time, so the handler must not wait for the agent.
    bot.on(["message:text", "message:file", "message:location", "message:contact"], (incoming) => {
      const conversation = this.#conversationOf(incoming);
      const refusal = this.#refusalFor(incoming);
      if (refusal) queues.add(`refusals in ${conversation}`, () => reply(incoming, refusal));
      else queues.add(conversation, async () => reply(incoming, await this.#answer(incoming, client, stop)));
    });

    // Stopping confirms the messages that came, so that the next start does not get them again.
    const stopped = once(stop, "abort").then(() => bot.stop().catch(report));
    try {
      await bot.start({
        allowed_updates: ["message"],
        onStart: ({ username }) => console.error(`telegram: listening as @${username}`),
      });
    } catch (error) {
      if (error instanceof GrammyError && [401, 404].includes(error.error_code)) {
        throw new Error(`Telegram refuses TELEGRAM_BOT_TOKEN (${error.description}). Copy it again from @BotFather.`);
      }
      if (!stop.aborted) throw error;
    }
    await Promise.all([stopped, queues.drain()]);
  }

  #conversationOf(incoming: Incoming): string {
    const topic = topicOf(incoming);
    return `${this.id}:${incoming.chatId}${topic === undefined ? "" : `:${topic}`}`;
  }

  /** The agent has a shell, so a message from anyone else must never reach it. */
  #refusalFor({ message: { from, sender_chat } }: Incoming): string | undefined {
    // Telegram gives all such messages, in every group, the same stand-in user id.
    if (sender_chat) return "I cannot tell who writes anonymously or as a channel. Write from your own account.";
    if (this.#settings.allowedUsers.has(from.id)) return undefined;
    return `This bot is private. Your user id is ${from.id}; its owner can add that to TELEGRAM_ALLOWED_USERS.`;
  }

  async #answer(incoming: Incoming, client: Client, stop: AbortSignal): Promise<string> {
    const { text } = incoming.message;
    if (text === undefined) return "I can read only text messages.";
    if (stop.aborted) return "I was stopped before I read this. Please send it again.";
    const showTyping = (): void =>
      void incoming.replyWithChatAction("typing", { message_thread_id: topicOf(incoming) }).catch(() => {});
    const typing = setInterval(showTyping, TYPING_MS);
    showTyping();
    try {
      const answer = await client.send(this.#conversationOf(incoming), this.id, text, { signal: stop });
      return answer.trim() ? answer : "The agent finished without a reply.";
    } catch (error) {
      if (stop.aborted) return "I was stopped before the reply came. The agent may still be working on this.";
      if (error instanceof GolemError) return `That failed: ${error.message}`;
      throw error;
    } finally {
      clearInterval(typing);
    }
  }
}

/** Outside a forum, a reply has a thread id too, but belongs to the chat's one conversation. */
function topicOf({ message }: Incoming): number | undefined {
  return message.is_topic_message ? message.message_thread_id : undefined;
}

async function reply(incoming: Incoming, text: string): Promise<void> {
  // Plain text, since Telegram refuses a message whose markup is unbalanced. No previews, since Telegram would
  // fetch any link that the model was tricked into writing.
  const options = { link_preview_options: { is_disabled: true } };
  for (const piece of splitMessage(text)) await incoming.reply(piece, options);
}

/** Only the message: the whole of a network error holds the URL, and so the token. */
function report(error: Error): void {
  console.error(`telegram: ${error.message}`);
}
