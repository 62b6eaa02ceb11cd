import { WebClient } from "@slack/web-api";
import { ChatChannel, type Incoming, log, type SendOptions } from "golem-agent-sdk";
import { type Command, fromCommand, fromPress, type Press } from "./messages.js";
import { missedIn } from "./missed.js";
import { toMrkdwn } from "./mrkdwn.js";
import { Reader } from "./reader.js";
import { noteSent } from "./sent.js";
import { readSettings } from "./settings.js";
import { stayConnected } from "./socket.js";
import { asSendError, clientOptions } from "./web-api.js";

const LABEL_LENGTH = 75;
const UPLOAD_MS = 150_000;

type Receive = (message: Incoming) => Promise<void>;

/** A Slack app in Socket Mode. Each direct chat, and each thread in which it is mentioned, is one conversation. */
export class Slack extends ChatChannel {
  readonly #settings = readSettings();
  readonly #web = new WebClient(this.#settings.botToken, clientOptions(this.#settings.apiUrl));
  readonly #uploads = new WebClient(this.#settings.botToken, clientOptions(this.#settings.apiUrl, UPLOAD_MS));
  readonly #privateChats = new Map<string, string>();
  users = this.#settings.users;
  /** Slack advises 4,000 at most, and escaping adds a little. */
  maxLength = 3500;
  /** Slack takes more than a tool can give. */
  maxSendSize = 2 ** 30;

  async listen(receive: Receive, stop: AbortSignal): Promise<void> {
    const reader = new Reader(this.#web, this.#settings, receive);
    await stayConnected(this.#settings, stop, {
      prepare: async () => {
        reader.botId = (await this.#web.auth.test()).user_id ?? "";
      },
      catchUp: async () => {
        for (const user of this.users) {
          await this.#catchUp(user, reader).catch((error) => log.warn(`cannot read ${user}'s chat: ${error}`));
        }
      },
      handle: async ({ type, body }) => {
        const { event } = body;
        if (type === "slash_commands") return this.#onCommand(body as Command, reader);
        if (body.type === "block_actions") await Promise.all(fromPress(body as Press).map(receive));
        else if (event?.type === "app_mention" || (event?.type === "message" && event.channel_type === "im"))
          await reader.take(event);
        return undefined;
      },
    });
  }

  async send(chat: string, markdown: string, { choices, buttonId, thread }: SendOptions): Promise<string | undefined> {
    const [channel = "", thread_ts = thread] = chat.split(":");
    const elements = choices?.map((choice, index) => ({
      type: "button" as const,
      action_id: buttonId(index),
      text: { type: "plain_text" as const, text: labelOf(choice) },
    }));
    const { ts } = await this.#web.chat
      .postMessage({
        channel,
        thread_ts,
        text: toMrkdwn(markdown),
        // In `blocks` the buttons would take the place of the text.
        attachments: elements && [{ blocks: [{ type: "actions", elements }] }],
        // No previews, since Slack would fetch any link that the model was tricked into writing.
        unfurl_links: false,
        unfurl_media: false,
      })
      .catch((error) => Promise.reject(asSendError(error)));
    if (ts) noteSent(ts);
    return ts;
  }

  async sendFile(chat: string, file: File, { thread }: Pick<SendOptions, "thread">): Promise<void> {
    const [channel_id = "", thread_ts = thread] = chat.split(":");
    const upload = { channel_id, filename: file.name, file: Buffer.from(await file.arrayBuffer()) };
    const { files } = await this.#uploads
      .filesUploadV2(thread_ts ? { ...upload, thread_ts } : upload)
      .catch((error) => Promise.reject(asSendError(error)));
    for (const { id } of files.flatMap((answer) => answer.files ?? [])) if (id) noteSent(id);
  }

  async edit(chat: string, ts: string, markdown: string): Promise<void> {
    await this.#web.chat.update({ channel: chat.split(":")[0] ?? "", ts, text: toMrkdwn(markdown) });
  }

  async privateChat(user: string): Promise<string> {
    const chat =
      this.#privateChats.get(user) ?? (await this.#web.conversations.open({ users: user })).channel?.id ?? user;
    this.#privateChats.set(user, chat);
    return chat;
  }

  async #catchUp(user: string, reader: Reader): Promise<void> {
    for (const missed of await missedIn(this.#web, await this.privateChat(user), reader.botId))
      reader.take(missed).catch(warn);
  }

  /** Slack offers a command in every chat, but not in threads. It wants its answer at once, and never sends it again. */
  #onCommand(command: Command, reader: Reader): string | undefined {
    const { channel_id, user_id } = command;
    // Catching up has found the direct chat of each user.
    if (!channel_id.startsWith("D") || channel_id !== (this.#privateChats.get(user_id) ?? channel_id))
      return `This works in your direct chat with me. In a thread, mention me and write ${command.command} after that.`;
    reader.pass(() => [fromCommand(command)]).catch(warn);
    return undefined;
  }
}

function warn(error: unknown): void {
  log.warn(`a message from Slack was not handled: ${error}`);
}

function labelOf(choice: string): string {
  return choice.length > LABEL_LENGTH ? `${choice.slice(0, LABEL_LENGTH - 1).replace(/\p{Cs}$/u, "")}…` : choice;
}
