import { setTimeout as sleep } from "node:timers/promises";
import { Cancellation } from "../../core/call/cancellation.js";
import { pathOf } from "../../core/extension/call-path.js";
import type { Extension } from "../../core/extension/extension.js";
import { owns } from "../../core/person/conversation.js";
import type { Address, Destination, EventInbox, LocalPerson, Route } from "../../core/person/person.js";
import { NobodyThere } from "../../core/person/person.js";
import { ToolError } from "../../core/protocol/errors.js";
import { firstConversationOf } from "../../core/protocol/user.js";
import { describeThrown } from "../../core/util/thrown.js";
import { type Channels, type Chat, findChats, sendToChat } from "./chats.js";

const RETRY_MS = 100;

interface Ways {
  extension: Extension;
  local: LocalPerson | undefined;
}

/** A chat channel, and its conversation. Without one, that is the owner's private chat. */
interface Target {
  chat: Chat;
  conversation: string | undefined;
}

/** The way to the person. It waits a moment for a chat channel that may be starting. */
export async function findRoute(ways: Ways, destination: Destination, signal: AbortSignal): Promise<Route> {
  const deadline = Date.now() + ways.extension.limits.chatStart;
  for (;;) {
    const targets = await findTargets(ways, destination, signal);
    if (Array.isArray(targets))
      return firstThatDelivers(targets.map((target) => routeToChat(ways, destination, target)));
    if (!(targets instanceof NobodyThere)) return routeToLocal(targets, destination);
    if (targets.doubt && destination.findOut) {
      const stop = new Cancellation();
      return findRoute(ways, await stop.race(destination.findOut()).finally(stop.follow(signal)), signal);
    }
    if (Date.now() >= deadline) throw targets;
    await sleep(RETRY_MS, undefined, { signal });
  }
}

/** An event goes to one chat and no other, since a second might run it too. */
export async function findInbox(
  ways: Ways,
  address: Address,
  signal: AbortSignal,
  channel?: string,
): Promise<EventInbox> {
  const targets = await findTargets(ways, address, signal);
  if (targets instanceof NobodyThere) throw targets;
  if (!Array.isArray(targets)) {
    const conversation = address.given ?? address.calling;
    if (!targets.takeEvents) throw new NobodyThere("no chat channel is running.");
    return { channel: "", take: async (batch) => targets.takeEvents?.({ kind: "wake", conversation, ...batch }) };
  }
  const { chat, conversation } = targets.find((one) => !channel || one.chat.channel === channel) ?? {};
  if (!chat) throw new NobodyThere(`${channel} may have these events already, and is not running.`);
  if (!chat.takesEvents)
    throw new NobodyThere(`the chat channel ${chat.channel} is too old to take events, so upgrade it.`);
  const { token } = ways.extension.host;
  return {
    channel: chat.channel,
    take: (batch) => sendToChat(chat.url, { kind: "wake", conversation, ...batch }, signal, token),
  };
}

/** The chats to try in order, or the person at hand, or why there is neither just now. Throws when there is no host. */
async function findTargets(
  { extension, local }: Ways,
  address: Address & Pick<Destination, "isForOwner">,
  signal: AbortSignal,
): Promise<Target[] | LocalPerson | NobodyThere> {
  const { given, calling, isForOwner } = address;
  let hostFailure: string | undefined;
  const { chats, otherChannels } = await findChats(extension, signal).catch((error): Channels => {
    signal.throwIfAborted();
    hostFailure = describeThrown(error);
    return { chats: [], otherChannels: [] };
  });
  const running = chats.filter(({ isRunning }) => isRunning);
  const isLocal = running.length === 0 && local && !(await local.expectsChat?.(signal));
  signal.throwIfAborted();
  if (isLocal) return local;
  if (hostFailure) throw new NobodyThere(`${hostFailure}. A chat channel is found through the host.`);

  const conversation = given ?? calling;
  const owning = running.filter((chat) => owns(chat, conversation));
  const doubt = given || isForOwner || running.length === 0 ? undefined : whyNotOwners(address, running, otherChannels);
  const withOwner = given || doubt ? [] : [...new Set([...owning, ...running])].filter(({ hasOwner }) => hasOwner);
  const targets = [
    ...(isForOwner ? [] : owning.map((chat) => ({ chat, conversation }))),
    ...withOwner.map((chat) => ({ chat, conversation: undefined })),
  ];
  if (targets.length > 0) return targets;
  return doubt ?? new NobodyThere(whyNone(running, given));
}

function routeToLocal(local: LocalPerson, { call, given, calling }: Destination): Route {
  return async (message, signal) => {
    const answer = await local.deliver({ ...message, conversation: given ?? calling }, signal, call && pathOf(call));
    if (message.kind === "approve" && answer === undefined) throw new NobodyThere("nobody is there to approve it.");
    return answer;
  };
}

function routeToChat(
  { extension, local }: Ways,
  { call, callers }: Destination,
  { chat, conversation }: Target,
): Route {
  const caller = callers?.find(({ id }) => id === conversation);
  const isFromTurn = conversation !== undefined && (caller || !callers);
  const turn = isFromTurn ? (call && caller ? caller.turnAt : "unknown") : undefined;
  return async (message, signal, screen) => {
    const news = message.files ? "send files" : message.isScreened ? "take accept" : undefined;
    if (news && !chat.takesEvents)
      throw new Error(`the chat channel ${chat.channel} is too old to ${news}, so upgrade it`);
    const { token } = extension.host;
    const { answer } = await sendToChat(chat.url, { ...message, conversation, turn }, signal, token, screen);
    await local?.witness?.({ ...message, conversation }, answer, call && pathOf(call));
    return answer;
  };
}

function firstThatDelivers(routes: Route[]): Route {
  return async (message, signal, screen) => {
    let firstFailure: unknown;
    for (const route of routes) {
      signal.throwIfAborted();
      try {
        return await route(message, signal, screen);
      } catch (error) {
        // A part of it has arrived, and the person knows of the rest.
        if (error instanceof ToolError) throw error;
        firstFailure ??= error;
      }
    }
    throw firstFailure;
  };
}

/** Why a message may be meant for somebody other than the owner, if it may. */
function whyNotOwners({ callers }: Address, running: Chat[], otherChannels: string[]): NobodyThere | undefined {
  for (const { id, channel } of callers ?? []) {
    const isKnown = otherChannels.includes(channel) || running.some((chat) => chat.channel === channel);
    if (!isKnown && owns({ channel }, id))
      return new NobodyThere(`the call may have come through ${channel}, which is not running.`, "channel");
  }
  const mayBeAnothers = (chat: Chat): boolean =>
    chat.isShared !== false &&
    (callers?.some(({ id }) => owns(chat, id) && firstConversationOf(id) !== chat.ownersConversation) ?? true);
  const { channel, isShared } = running.find(mayBeAnothers) ?? {};
  if (channel === undefined) return undefined;
  const why = isShared ? "has several users" : "is too old to say who its users are, so upgrade it";
  const reason = `it is not known whose conversation this is, and ${channel} ${why}. Nothing was sent; try again later.`;
  return new NobodyThere(reason, isShared ? "user" : "channel");
}

function whyNone(running: Chat[], given: string | undefined): string {
  const names = running.map(({ channel }) => channel).join(", ");
  if (!names) return "no chat channel is running. Install one, such as with `golem install --template telegram`.";
  if (!given) return `the chat channel ${names} admits nobody. Put your id in its list of users.`;
  const form = `${running[0]?.channel}:<chat>`;
  return `no chat channel that is running has the conversation ${JSON.stringify(given)}. These run: ${names}. An id looks like ${form}.`;
}
