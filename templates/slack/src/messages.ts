import type { Incoming, IncomingFile } from "golem-agent-sdk";
import { fromMrkdwn } from "./mrkdwn.js";
import type { Settings } from "./settings.js";

/** The fields that are read here, of a message and of the events `message` and `app_mention`. */
export interface Message {
  type?: string;
  subtype?: string;
  channel?: string;
  channel_type?: string;
  ts?: string;
  thread_ts?: string;
  latest_reply?: string;
  user?: string;
  bot_id?: string;
  text?: string;
  files?: SlackFile[];
  attachments?: Attachment[];
}

interface SlackFile {
  id?: string;
  name?: string;
  size?: number;
  subtype?: string;
  url_private_download?: string;
}

/** A forwarded message is an attachment, as is the preview of a link. */
interface Attachment {
  is_share?: boolean;
  is_msg_unfurl?: boolean;
  author_name?: string;
  author_subname?: string;
  text?: string;
  fallback?: string;
  files?: SlackFile[];
}

export interface Press {
  type: string;
  user: { id: string };
  channel: { id: string };
  message: Message;
  actions: { action_id: string; action_ts: string }[];
}

export interface Command {
  command: string;
  text: string;
  user_id: string;
  channel_id: string;
  trigger_id: string;
}

export interface Envelope {
  type: string;
  body: { event?: Message } & Partial<Press & Command>;
}

/** Any other subtype is Slack's note of something, such as an edit. */
const WRITTEN = [undefined, "file_share", "thread_broadcast"];

/** Whether a person wrote it. An app that posts in a user's name has a bot id too, and the bot's own upload may have none. */
export function isWritten({ user, bot_id, subtype }: Message, botId: string): boolean {
  return Boolean(user) && user !== botId && !bot_id && WRITTEN.includes(subtype);
}

/** The sender's own words, and then each message that they forwarded with them. `parent` began the message's thread. */
export function fromMessage(
  message: Message,
  parent: Message | undefined,
  botId: string,
  settings: Settings,
): Incoming[] {
  const { channel = "", ts = "", user = "", text = "", files = [] } = message;
  const filesOf = (listed: SlackFile[] = []): IncomingFile[] => listed.map((file) => fileOf(file, settings));
  const from = { ...chatOf(channel, message), sender: user };
  const own = fromMrkdwn(text.replaceAll(`<@${botId}>`, "")).trim();
  const hasOwn = own !== "" || files.length > 0;
  const forwards = forwardsOf(message).map(
    (forward, index): Incoming => ({
      id: hasOwn || index > 0 ? `${ts}:${index}` : ts,
      ...from,
      text: fromMrkdwn(forward.text || forward.fallback || ""),
      files: filesOf(forward.files),
      forwardedFrom: forward.author_name ?? forward.author_subname ?? "somebody",
    }),
  );
  if (!hasOwn && forwards.length > 0) return forwards;
  const batch = forwards.length > 0 ? ts : undefined;
  return [
    {
      id: ts,
      ...from,
      text: own,
      files: filesOf(files),
      quote: parent && quoteOf(parent),
      quotedFiles: filesOf(parent?.files),
      batch,
    },
    ...forwards,
  ];
}

export function fromPress({ user, channel, message, actions: [action] }: Press): Incoming[] {
  if (!action || !channel) return [];
  const id = `press:${action.action_ts}`;
  return [{ id, ...chatOf(channel.id, message), sender: user.id, text: "", button: action.action_id }];
}

export function fromCommand({ command, text, user_id, channel_id, trigger_id }: Command): Incoming {
  return { id: `command:${trigger_id}`, chat: channel_id, sender: user_id, text: `${command} ${fromMrkdwn(text)}` };
}

/** The thread that a message replies in. The message that began one names it too. */
export function threadOf({ thread_ts, ts }: Message): string | undefined {
  return thread_ts === ts ? undefined : thread_ts;
}

/** A direct chat, whose id starts with D, is one conversation with its threads. In a channel each thread is one. */
function chatOf(channel: string, message: Message): Pick<Incoming, "chat" | "thread" | "isGroup"> {
  if (channel.startsWith("D")) return { chat: channel, thread: threadOf(message) };
  return { chat: `${channel}:${message.thread_ts ?? message.ts}`, isGroup: true };
}

/** The preview of a pasted link to a message looks much the same, and is added after the message was answered. */
function forwardsOf({ text = "", attachments = [] }: Message): Attachment[] {
  return attachments.filter(
    ({ is_share, is_msg_unfurl }) => is_share || (is_msg_unfurl && !text.includes("/archives/")),
  );
}

/** An app's message often has its words in attachments alone. */
function quoteOf({ text = "", attachments = [] }: Message): string {
  return fromMrkdwn([text, ...attachments.map((one) => one.text || one.fallback)].filter(Boolean).join("\n"));
}

function fileOf(file: SlackFile, { botToken, apiUrl }: Settings): IncomingFile {
  const { name = "file", size, url_private_download: url = "" } = file;
  async function download(signal: AbortSignal): Promise<Response> {
    // A file that is shared from another service has that service's address, which must not get the token.
    const isSlacks = ["https://files.slack.com", new URL(apiUrl).origin].includes(URL.parse(url)?.origin ?? "");
    if (!isSlacks) throw new Error("it is not kept by Slack");
    const response = await fetch(url, { headers: { authorization: `Bearer ${botToken}` }, signal });
    const isSignInPage = response.redirected && response.headers.get("content-type")?.startsWith("text/html");
    if (isSignInPage) throw new Error("the app lacks the scope files:read");
    return response;
  }
  return { name, size, isVoice: file.subtype === "slack_audio", download };
}
