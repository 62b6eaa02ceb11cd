import { setTimeout as sleep } from "node:timers/promises";
import type { Extension } from "../../core/extension/extension.js";
import { errorCode, GolemError } from "../../core/protocol/errors.js";
import type { Conversation } from "../../core/protocol/wire.js";
import { Backoff } from "../../core/util/backoff.js";
import { seconds } from "../../core/util/waiting.js";
import type { Client } from "../../host/client/client.js";
import { endsMidTurn, isRecent, savedBy, savedConversation } from "../../host/client/saved-turns.js";
import { endingIn } from "../tasks/words.js";
import type { TurnOutcome } from "./events.js";
import { type Pending, remember, type Store } from "./store.js";

/** The host saves a turn that it has accepted within a moment, unless another of that conversation is running. */
const LOOK_AGAIN_MS = 1000;
const LOST = { isLost: true } as const;
/** How many turns that have ended it is remembered of whose they were, for the questions of their tasks. */
const REMEMBERED = 200;

/** Takes each message through its one turn, from whatever step an earlier process reached. */
export class Turns {
  readonly #extension: Extension;
  readonly #channel: string;
  readonly #client: Client;
  readonly #store: Store;
  readonly #stop: AbortSignal;
  readonly #latest: Pending[] = [];

  constructor(extension: Extension, channel: string, client: Client, store: Store, stop: AbortSignal) {
    this.#extension = extension;
    this.#channel = channel;
    this.#client = client;
    this.#store = store;
    this.#stop = stop;
  }

  /** It waits for a host that is away, and rejects only when the channel stops. `seal` settles the text of the turn. */
  async run(message: Pending, seal: () => void): Promise<TurnOutcome> {
    remember(this.#latest, message, REMEMBERED);
    const outcome = await this.#persist(message, seal);
    if ("reply" in outcome) return outcome;
    // A task that the model has collected wakes nobody, so a turn that gives no reply must tell of it.
    const conversation = await savedConversation(this.#client, this.#idOf(message)).catch(() => undefined);
    const results = findTurn(conversation, message)?.results ?? [];
    return { ...outcome, endings: results.flatMap((result) => endingIn(result) ?? []) };
  }

  async #persist(message: Pending, seal: () => void): Promise<TurnOutcome> {
    for (const backoff = new Backoff(); ; ) {
      try {
        return await this.#advance(message, seal);
      } catch (error) {
        this.#stop.throwIfAborted();
        if (!(error instanceof GolemError)) throw error;
        if (!mayPass(error)) return { error: this.#extension.secrets.redact(error.message) };
        const pause = backoff.delayAfter(0);
        this.#extension.log.warn(
          `a message of ${this.#idOf(message)} waits: ${error.message}. Trying again in ${seconds(pause)}.`,
        );
        await sleep(pause, undefined, { signal: this.#stop });
      }
    }
  }

  /** The message that began the turn at this place in a chat's conversation. `undefined` when none of this channel did. */
  async messageAt(chat: string, place: number): Promise<Pending | undefined> {
    const message = this.#latest.findLast((one) => one.chat === chat && (one.postedAfter ?? Infinity) <= place);
    // Another extension may have posted a turn just before it.
    const conversation = message && (await savedConversation(this.#client, this.#idOf(message)));
    return message && findTurn(conversation, message)?.place === place ? message : undefined;
  }

  async #advance(message: Pending, seal: () => void): Promise<TurnOutcome> {
    if (message.turn === undefined && message.postedAfter !== undefined) {
      const outcome = await this.#watch(message);
      if (outcome !== undefined) return outcome;
    }
    const turn = message.turn ?? (await this.#post(message, seal));
    try {
      let reply = "";
      for await (const event of this.#client.streamTurn(turn, { signal: this.#stop })) {
        if (event.type === "done") reply = event.text;
      }
      return { reply };
    } catch (error) {
      if (!(error instanceof GolemError) || error.status !== 404) throw error;
      // The turn ended over five minutes ago, or the host has been restarted.
      const found = findTurn(await savedConversation(this.#client, this.#idOf(message)), message);
      if (found || !message.events) return found?.reply === undefined ? LOST : { reply: found.reply };
      // The host saves a turn before it runs it, so this one never ran. Nobody could send the events again by hand.
      Object.assign(message, { turn: undefined, postedAfter: undefined });
      return this.#advance(message, seal);
    }
  }

  /** A stop does not cut the request, since only its answer tells for sure that the turn was posted. */
  async #post(message: Pending, seal: () => void): Promise<string> {
    const id = this.#idOf(message);
    const before = await savedConversation(this.#client, id);
    this.#stop.throwIfAborted();
    seal();
    message.postedAfter = before?.messages.length ?? 0;
    this.#store.save();
    try {
      message.turn = await this.#client.postTurn(id, this.#channel, message.text);
      return message.turn;
    } catch (error) {
      const { status, cause } = error as GolemError;
      if (status !== undefined || errorCode(cause) === "ECONNREFUSED") message.postedAfter = undefined;
      throw error;
    } finally {
      this.#store.save();
    }
  }

  /** Follows a turn whose id was never learnt. `undefined` when the host is seen not to have it. */
  async #watch(message: Pending): Promise<TurnOutcome | undefined> {
    for (let idleAt: number | undefined; ; await sleep(LOOK_AGAIN_MS, undefined, { signal: this.#stop })) {
      const conversation = await savedConversation(this.#client, this.#idOf(message));
      const found = findTurn(conversation, message);
      if (found?.reply !== undefined) return { reply: found.reply };
      const isIdle =
        !conversation ||
        !endsMidTurn(conversation) ||
        !isRecent(conversation) ||
        savedBy(conversation) < (this.#extension.installed?.hostStartedAt ?? 0);
      if (found && (isIdle || found.isOver)) return LOST;
      const length = conversation?.messages.length ?? 0;
      if (isIdle && idleAt === length) return undefined;
      idleAt = isIdle ? length : undefined;
    }
  }

  #idOf({ chat }: Pending): string {
    return `${this.#channel}:${chat}`;
  }
}

/** The host could not be reached or was unwell, as opposed to a refusal or a turn that failed. */
export function mayPass({ status, cause }: GolemError): boolean {
  return status === undefined ? cause !== undefined : status === 401 || status >= 500;
}

function findTurn(
  conversation: Conversation | undefined,
  { text, postedAfter = 0 }: Pending,
): { place: number; results: string[]; reply: string | undefined; isOver: boolean } | undefined {
  const since = conversation?.messages.slice(postedAfter) ?? [];
  const start = since.findIndex(({ role, content }) => role === "user" && content.trim() === text);
  if (start === -1) return undefined;
  const end = since
    .slice(start + 1)
    .find(({ role, tool_calls }) => role === "user" || (role === "assistant" && !tool_calls?.length));
  return {
    place: postedAfter + start,
    results: since
      .slice(start, end && since.indexOf(end))
      .flatMap(({ role, content }) => (role === "tool" ? content : [])),
    reply: end?.role === "assistant" ? end.content : undefined,
    isOver: end !== undefined,
  };
}
