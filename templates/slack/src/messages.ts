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
  user?: string;
  bot_id?: string;
  text?: string;
  files?: { name?: string; size?: number; subtype?: string; url_private_download?: string }[];
}

interface Press {
  type: string;
  user: { id: string };
  channel: { id: string };
  message: Message;
  actions: { action_id: string; action_ts: string }[];
}

export interface Envelope {
  type: string;
  body: { event?: Message } & Partial<Press>;
}

/** Any other subtype is Slack's note of something, such as an edit. */
const WRITTEN = [undefined, "file_share", "thread_broadcast"];

export function fromEnvelope({ body }: Envelope, botId: string, settings: Settings): Incoming | undefined {
  if (body.type === "block_actions") return fromPress(body as Press);
  const { event } = body;
  const isForBot = event?.type === "app_mention" || (event?.type === "message" && event.channel_type === "im");
  return isForBot ? fromMessage(event, botId, settings) : undefined;
}

export function fromMessage(message: Message, botId: string, settings: Settings): Incoming | undefined {
  const { channel = "", ts = "", user, bot_id, subtype, text = "" } = message;
  // An app that posts in a user's name has a bot id too.
  if (!user || bot_id || !WRITTEN.includes(subtype)) return undefined;
  return {
    id: ts,
    ...chatOf(channel, message),
    sender: user,
    text: fromMrkdwn(text.replaceAll(`<@${botId}>`, "")),
    files: message.files?.map((file) => fileOf(file, settings)),
  };
}

function fromPress({ user, channel, message, actions: [action] }: Press): Incoming | undefined {
  if (!action || !channel) return undefined;
  const id = `press:${action.action_ts}`;
  return { id, ...chatOf(channel.id, message), sender: user.id, text: "", button: action.action_id };
}

/** A direct chat, whose id starts with D, is one conversation. In a channel each thread is one. */
function chatOf(channel: string, { thread_ts, ts }: Message): Pick<Incoming, "chat" | "isGroup"> {
  return channel.startsWith("D") ? { chat: channel } : { chat: `${channel}:${thread_ts ?? ts}`, isGroup: true };
}

function fileOf(file: NonNullable<Message["files"]>[number], { botToken, apiUrl }: Settings): IncomingFile {
  const { name = "file", size, url_private_download: url = "" } = file;
  async function download(signal: AbortSignal): Promise<Response> {
    // A file that is shared from another service has that service's address, which must not get the token.
    const isSlacks =
      URL.canParse(url) && ["https://files.slack.com", new URL(apiUrl).origin].includes(new URL(url).origin);
    if (!isSlacks) throw new Error("it is not kept by Slack");
    const response = await fetch(url, { headers: { authorization: `Bearer ${botToken}` }, signal });
    const isSignInPage = response.redirected && response.headers.get("content-type")?.startsWith("text/html");
    if (isSignInPage) throw new Error("the app lacks the scope files:read");
    return response;
  }
  return { name, size, isVoice: file.subtype === "slack_audio", download };
}
