import { setTimeout as sleep } from "node:timers/promises";
import type { CallInfo } from "../extension/events.js";
import { runningExtension, type StandIn } from "../extension/extension.js";
import { ToolError } from "../protocol/errors.js";
import { CHAT_START_MS } from "../protocol/limits.js";
import type { UserAnswer, UserMessage } from "../protocol/user.js";
import { describeThrown } from "../util/thrown.js";
import { type Chat, findChats, sendToChat } from "./chats.js";

const RETRY_MS = 100;

export interface Destination {
  /** The call that is running, if any. */
  call: CallInfo | undefined;
  /** The conversation that the author named. Nothing else will do then. */
  given?: string;
  /** The conversation that made the call. */
  calling?: string;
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
  const { call, given, calling } = destination;
  const client = call && !given ? runningExtension.clientOf?.(call) : undefined;
  if (client?.whyUnreachable) throw new NobodyThere(`${client.whyUnreachable}.`);
  if (client) return [(message, stop) => client.deliver(message, stop)];
  const { standIn } = runningExtension;
  const deadline = Date.now() + CHAT_START_MS;
  for (;;) {
    let hostFailure: string | undefined;
    const chats = await findChats(signal).catch((error): Chat[] => {
      signal.throwIfAborted();
      hostFailure = describeThrown(error);
      return [];
    });
    const running = chats.filter(({ isRunning }) => isRunning);
    if (running.length === 0 && standIn && (await standIn.isNeeded(signal)))
      return [routeTo(standIn, given ?? calling, call)];
    if (hostFailure) throw new NobodyThere(`${hostFailure}. A chat channel is found through the host.`);
    const routes = routesAmong(running, destination);
    const isWantedStarting = chats.some((chat) => !chat.isRunning && owns(chat, calling)) && !given;
    const isLate = Date.now() >= deadline;
    if (routes.length > 0 && (isLate || !isWantedStarting)) return routes;
    if (isLate) throw new NobodyThere(whyNone(running, given));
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

function routesAmong(chats: Chat[], { call, given, calling, isForOwner }: Destination): Route[] {
  const through =
    (conversation: string | undefined) =>
    (chat: Chat): Route =>
    async (message, signal) => {
      const { answer } = await sendToChat(chat.url, { ...message, conversation }, signal);
      await runningExtension.standIn?.witness?.({ ...message, conversation }, answer, call);
      return { answer };
    };
  if (given) return chats.filter((chat) => owns(chat, given)).map(through(given));
  const callers = chats.filter((chat) => owns(chat, calling));
  const withOwner = [...new Set([...callers, ...chats])].filter(({ hasOwner }) => hasOwner);
  return [...(isForOwner ? [] : callers.map(through(calling))), ...withOwner.map(through(undefined))];
}

function owns({ channel }: Chat, conversation: string | undefined): boolean {
  return conversation?.startsWith(`${channel}:`) ?? false;
}

function whyNone(running: Chat[], given: string | undefined): string {
  const names = running.map(({ channel }) => channel).join(", ");
  if (!names) return "no chat channel is running. Install one, such as with `golem install --template telegram`.";
  if (!given) return `the chat channel ${names} admits nobody. Put your id in its list of users.`;
  const form = `${running[0]?.channel}:<chat>`;
  return `no chat channel that is running has the conversation ${JSON.stringify(given)}. These run: ${names}. An id looks like ${form}.`;
}
