import { setTimeout as sleep } from "node:timers/promises";
import type { CallInfo } from "../extension/events.js";
import { runningExtension, type StandIn } from "../extension/extension.js";
import { ToolError } from "../protocol/errors.js";
import { CHAT_START_MS } from "../protocol/limits.js";
import type { UserAnswer, UserMessage } from "../protocol/user.js";
import { describeThrown } from "../util/thrown.js";
import { type Channels, type Chat, findChats, sendToChat } from "./chats.js";
import type { Found } from "./conversation.js";

const RETRY_MS = 100;

export interface Destination {
  /** The call that is running, if any. */
  call: CallInfo | undefined;
  /** The conversation that the author named. Nothing else will do then. */
  given?: string;
  /** The conversations that the message may stem from. It is `undefined` when any may be the one. */
  callers: Found[] | undefined;
  /** It is for the owner's private chat, whichever conversation made the call. */
  isForOwner?: boolean;
}

/** One way to the person. It throws if the message was not delivered. */
export type Route = (message: UserMessage, signal: AbortSignal) => Promise<UserAnswer>;

/** There is no way to the person at all. */
export class NobodyThere extends ToolError {
  constructor(reason: string) {
    super(`cannot reach the user: ${reason}`, { kind: "unavailable" });
  }
}

/** The ways to the person, best first. It waits a moment for a chat channel that may be starting. */
export async function findRoutes(destination: Destination, signal: AbortSignal): Promise<Route[]> {
  const { call, given } = destination;
  const calling = callingOf(destination);
  const client = call && !given ? runningExtension.clientOf?.(call) : undefined;
  if (client?.whyUnreachable) throw new NobodyThere(`${client.whyUnreachable}.`);
  if (client) return [(message, stop) => client.deliver(message, stop)];
  const { standIn } = runningExtension;
  const deadline = Date.now() + CHAT_START_MS;
  for (;;) {
    let hostFailure: string | undefined;
    const { chats, otherChannels } = await findChats(signal).catch((error): Channels => {
      signal.throwIfAborted();
      hostFailure = describeThrown(error);
      return { chats: [], otherChannels: [] };
    });
    const running = chats.filter(({ isRunning }) => isRunning);
    if (running.length === 0 && standIn && (await standIn.isNeeded(signal)))
      return [routeTo(standIn, given ?? calling, call)];
    if (hostFailure) throw new NobodyThere(`${hostFailure}. A chat channel is found through the host.`);
    const doubt = destination.isForOwner ? undefined : whyNotOwners(destination, running, otherChannels);
    const routes = routesAmong(running, destination, doubt === undefined);
    if (routes.length > 0) return routes;
    if (Date.now() >= deadline)
      throw new NobodyThere((running.length > 0 && !given && doubt) || whyNone(running, given));
    await sleep(RETRY_MS, undefined, { signal });
  }
}

function routeTo(standIn: StandIn, conversation: string | undefined, call: CallInfo | undefined): Route {
  return async (message, signal) => {
    const { answer } = await standIn.deliver({ ...message, conversation }, signal, call);
    if (message.kind === "approve" && answer === undefined) throw new NobodyThere("nobody is there to approve it.");
    return { answer };
  };
}

/** Code that a call has left running may serve anybody by now, so it does not write to that call's chat by itself. */
function callingOf({ call, callers }: Destination): string | undefined {
  return call && callers?.length === 1 ? callers[0]?.id : undefined;
}

/** Why a message may be meant for somebody other than the owner, if it may. */
function whyNotOwners({ callers }: Destination, running: Chat[], otherChannels: string[]): string | undefined {
  for (const { id, channel } of callers ?? []) {
    const isKnown = otherChannels.includes(channel) || running.some((chat) => chat.channel === channel);
    if (!isKnown && owns({ channel }, id)) return `the call may have come through ${channel}, which is not running.`;
  }
  const mayBeAnothers = (chat: Chat): boolean =>
    chat.isShared !== false && (callers?.some(({ id }) => owns(chat, id) && id !== chat.ownersConversation) ?? true);
  const { channel, isShared } = running.find(mayBeAnothers) ?? {};
  if (channel === undefined) return undefined;
  const why = isShared ? "has several users" : "is too old to say who its users are, so upgrade it";
  return `it is not known whose conversation this is, and ${channel} ${why}. Nothing was sent; try again later.`;
}

function routesAmong(chats: Chat[], destination: Destination, mayGoToOwner: boolean): Route[] {
  const { call, given, callers, isForOwner } = destination;
  const through =
    (conversation: string | undefined) =>
    (chat: Chat): Route =>
    async (message, signal) => {
      const isFromTurn = conversation !== undefined && (callers?.some(({ id }) => id === conversation) ?? true);
      const turn = isFromTurn ? (call && callers ? "running" : "ended") : undefined;
      const { answer } = await sendToChat(chat.url, { ...message, conversation, turn }, signal);
      await runningExtension.standIn?.witness?.({ ...message, conversation }, answer, call);
      return { answer };
    };
  if (given) return chats.filter((chat) => owns(chat, given)).map(through(given));
  const calling = callingOf(destination);
  const owning = chats.filter((chat) => owns(chat, calling));
  const withOwner = mayGoToOwner ? [...new Set([...owning, ...chats])].filter(({ hasOwner }) => hasOwner) : [];
  return [...(isForOwner ? [] : owning.map(through(calling))), ...withOwner.map(through(undefined))];
}

function owns({ channel }: { channel: string }, conversation: string | undefined): boolean {
  return conversation?.startsWith(`${channel}:`) ?? false;
}

function whyNone(running: Chat[], given: string | undefined): string {
  const names = running.map(({ channel }) => channel).join(", ");
  if (!names) return "no chat channel is running. Install one, such as with `golem install --template telegram`.";
  if (!given) return `the chat channel ${names} admits nobody. Put your id in its list of users.`;
  const form = `${running[0]?.channel}:<chat>`;
  return `no chat channel that is running has the conversation ${JSON.stringify(given)}. These run: ${names}. An id looks like ${form}.`;
}
