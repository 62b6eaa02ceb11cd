import type { Extension } from "../../core/extension/extension.js";
import { ToolError } from "../../core/protocol/errors.js";
import { isObject, parseJson } from "../../core/protocol/json.js";
import type { ChatStatus, Offer, Ruling, Screen, UserAnswer, UserMessage } from "../../core/protocol/user.js";
import { USER_PATH } from "../../core/protocol/user.js";
import type { EventBatch } from "../../core/protocol/wake.js";
import type { Registration } from "../../core/protocol/wire.js";
import { namesHost, requestHeaders } from "../client/address.js";
import { httpRequest } from "../client/http.js";

/** A `ChatChannel` that the host lists, in this extension or another. */
export interface Chat extends ChatStatus {
  url: string;
}

/** Channels of another kind, which may log each request that they do not know. */
const notChats = new Set<string>();

export interface Channels {
  /** The one where the owner last wrote comes first. */
  chats: Chat[];
  /** The ids of the running channels of another kind. */
  otherChannels: string[];
}

/** Throws when there is no host to ask. */
export async function findChats(extension: Extension, signal: AbortSignal): Promise<Channels> {
  if (!namesHost(extension.env)) throw new Error("there is no Golem host");
  const extensions = await extension.client.extensions({ signal });
  const chats = (await Promise.all(extensions.map((other) => describeChat(extension, other)))).flat();
  const ids = extensions.flatMap(({ channels = [] }) => channels.map(({ id }) => id));
  return {
    chats: chats.sort((a, b) => b.ownerWroteAt - a.ownerWroteAt || a.channel.localeCompare(b.channel)),
    otherChannels: ids.filter((id) => !chats.some(({ channel }) => channel === id)),
  };
}

async function describeChat({ host, limits }: Extension, { callback_url, channels }: Registration): Promise<Chat[]> {
  const url = callback_url.replace(/\/+$/, "") + USER_PATH;
  const channel = channels?.[0]?.id;
  const key = `${channel} ${url}`;
  if (channel === undefined || notChats.has(key)) return [];
  try {
    const signal = AbortSignal.timeout(limits.chatStart);
    const headers = requestHeaders(host.token);
    const { statusCode, body } = await httpRequest(url, { method: "GET", headers, signal });
    const status = parseJson(await body.text());
    if (isObject(status) && status.channel === channel) return [{ ...(status as unknown as ChatStatus), url }];
    if (statusCode !== 503) {
      notChats.add(key);
      return [];
    }
  } catch {
    // The host lists an extension for a while after it has ended. It may be a chat that is on its way back.
  }
  return [{ channel, url, isRunning: false, hasOwner: false, ownerWroteAt: 0 }];
}

/** Throws unless the message was delivered. A question ends with no answer if `signal` aborts or the channel stops. */
export async function sendToChat(
  url: string,
  message: UserMessage | EventBatch | Ruling,
  signal: AbortSignal,
  token: string,
  screen?: Screen,
): Promise<UserAnswer> {
  const request = { method: "POST", headers: requestHeaders(token), body: JSON.stringify(message), signal };
  const { statusCode, body } = await httpRequest(url, request);
  async function rule({ offer, text }: Offer): Promise<void> {
    await sendToChat(url, { kind: "ruling", offer, isAccepted: Boolean(await screen?.(text)) }, signal, token);
  }
  const decoder = new TextDecoder();
  let rest = "";
  try {
    for await (const chunk of body) {
      const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
      rest = lines.pop() as string;
      // Without a ruling, the channel gives the text to the agent.
      for (const line of lines) void rule(parseJson(line) as Offer).catch(() => {});
    }
  } catch {
    // The message was delivered or refused by then, as the status says.
  }
  const answer = parseJson(rest);
  if (isObject(answer) && typeof answer.problem === "string")
    throw new ToolError(answer.problem, { kind: "unavailable" });
  if (statusCode === 200) return isObject(answer) && typeof answer.answer === "string" ? { answer: answer.answer } : {};
  throw new Error(isObject(answer) && isObject(answer.error) ? String(answer.error.message) : `status ${statusCode}`);
}
