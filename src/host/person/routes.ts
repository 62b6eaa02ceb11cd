import { setTimeout as sleep } from "node:timers/promises";
import { pathOf } from "../../core/extension/call-path.js";
import type { Extension } from "../../core/extension/extension.js";
import type { Destination, LocalPerson, Route } from "../../core/person/person.js";
import { NobodyThere } from "../../core/person/person.js";
import { describeThrown } from "../../core/util/thrown.js";
import { type Channels, type Chat, findChats, sendToChat } from "./chats.js";

const RETRY_MS = 100;

interface Ways {
  extension: Extension;
  local: LocalPerson | undefined;
}

/** The way to the person. It waits a moment for a chat channel that may be starting. */
export async function findRoute(ways: Ways, destination: Destination, signal: AbortSignal): Promise<Route> {
  const { extension, local } = ways;
  const { given } = destination;
  const deadline = Date.now() + extension.limits.chatStart;
  for (;;) {
    let hostFailure: string | undefined;
    const { chats, otherChannels } = await findChats(extension, signal).catch((error): Channels => {
      signal.throwIfAborted();
      hostFailure = describeThrown(error);
      return { chats: [], otherChannels: [] };
    });
    const running = chats.filter(({ isRunning }) => isRunning);
    const isLocal = running.length === 0 && local && !(await local.expectsChat?.(signal));
    signal.throwIfAborted();
    if (isLocal) return routeToLocal(local, destination);
    if (hostFailure) throw new NobodyThere(`${hostFailure}. A chat channel is found through the host.`);
    const doubt = destination.isForOwner ? undefined : whyNotOwners(destination, running, otherChannels);
    const routes = routesAmong(ways, running, destination, doubt === undefined);
    if (routes.length > 0) return firstThatDelivers(routes);
    if (Date.now() >= deadline)
      throw new NobodyThere((running.length > 0 && !given && doubt) || whyNone(running, given));
    await sleep(RETRY_MS, undefined, { signal });
  }
}

function routeToLocal(local: LocalPerson, destination: Destination): Route {
  const { call, given: conversation = callingOf(destination) } = destination;
  return async (message, signal) => {
    const answer = await local.deliver({ ...message, conversation }, signal, call && pathOf(call));
    if (message.kind === "approve" && answer === undefined) throw new NobodyThere("nobody is there to approve it.");
    return answer;
  };
}

function firstThatDelivers(routes: Route[]): Route {
  return async (message, signal) => {
    let firstFailure: unknown;
    for (const route of routes) {
      signal.throwIfAborted();
      try {
        return await route(message, signal);
      } catch (error) {
        firstFailure ??= error;
      }
    }
    throw firstFailure;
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

function routesAmong(
  { extension, local }: Ways,
  chats: Chat[],
  destination: Destination,
  mayGoToOwner: boolean,
): Route[] {
  const { call, given, callers, isForOwner } = destination;
  const through =
    (conversation: string | undefined) =>
    (chat: Chat): Route =>
    async (message, signal) => {
      const isFromTurn = conversation !== undefined && (callers?.some(({ id }) => id === conversation) ?? true);
      const turn = isFromTurn ? (call && callers ? "running" : "ended") : undefined;
      const { answer } = await sendToChat(chat.url, { ...message, conversation, turn }, signal, extension.host.token);
      await local?.witness?.({ ...message, conversation }, answer, call && pathOf(call));
      return answer;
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
