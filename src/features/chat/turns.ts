import { setTimeout as sleep } from "node:timers/promises";
import type { Extension } from "../../core/extension/extension.js";
import { errorCode, GolemError } from "../../core/protocol/errors.js";
import { withoutRecap } from "../../core/protocol/wake.js";
import type { Conversation } from "../../core/protocol/wire.js";
import { Backoff } from "../../core/util/backoff.js";
import { hexHash } from "../../core/util/hash.js";
import { seconds } from "../../core/util/waiting.js";
import type { Client } from "../../host/client/client.js";
import { endsMidTurn, isRecent, savedBy, savedConversation } from "../../host/client/saved-turns.js";
import { endingIn } from "../tasks/words.js";
import { type Conversations, isOutgrown, recapFrom } from "./conversations.js";
import type { TurnOutcome } from "./events.js";
import { type Pending, remember, type Store } from "./store.js";

/** The host saves a turn that it has accepted within a moment, unless another of that conversation is running. */
const LOOK_AGAIN_MS = 1000;
const LOST = { isLost: true } as const;
/** How many turns that have ended it is remembered of whose they were, for the questions of their tasks. */
const REMEMBERED = 200;
/** How many turns are posted before the conversations' lengths are read again. */
const COUNTED_TURNS = 2000;
const UNPOSTED = { conversation: undefined, postedAfter: undefined, repeats: undefined, turn: undefined };
const OUTGROWN = "This conversation had grown too long for the model, so I have started a fresh one";
const NOT_REPEATED = "part of the work may have been done, so it was not run again. Say so if I should go on.";

interface Parts {
  extension: Extension;
  channel: string;
  client: Client;
  store: Store;
  conversations: Conversations;
  stop: AbortSignal;
}

interface Hooks {
  /** Settles the text of the turn. */
  seal(): void;
  /** Told of each tool that the turn has called. */
  onCall?(name: string): void;
}

/** A conversation's length at some time, and how often each text has been posted since, by its hash. */
interface Count {
  length: number;
  texts: Map<string, number>;
}

/** Takes each message through its one turn, from whatever step an earlier process reached. */
export class Turns {
  readonly #parts: Parts;
  readonly #latest: Pending[] = [];
  /** By conversation. The host gives one only whole, so it is not read for each turn. */
  readonly #counts = new Map<string, Count>();
  #posted = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** It waits for a host that is away, and rejects only when the channel stops. */
  async run(message: Pending, hooks: Hooks): Promise<TurnOutcome> {
    remember(this.#latest, message, REMEMBERED);
    for (let firstRecap: string | undefined; ; ) {
      const outcome = await this.#persist(message, hooks);
      if ("reply" in outcome) return outcome;
      const conversation = await this.#read(message).catch(() => undefined);
      const found = findTurn(conversation, message);
      // A task that the model has collected wakes nobody, so a turn that gives no reply must tell of it.
      const endings = found?.results.flatMap((result) => endingIn(result) ?? []);
      if (!("error" in outcome && isOutgrown(outcome.error))) return { ...outcome, endings };

      const { store, conversations } = this.#parts;
      const mayHaveActed = !found || found.results.length > 0;
      const recap = recapFrom(conversation?.messages.slice(0, mayHaveActed ? undefined : found.place) ?? []);
      const text = withoutRecap(message.text);
      // With nothing before it, the message is too long by itself. It is in that conversation for good.
      const isHopeless = !mayHaveActed && !recap && text === message.text;
      firstRecap ??= recap;
      conversations.startFresh(message.chat, isHopeless ? firstRecap : recap);
      message.preface = isHopeless ? undefined : `${OUTGROWN}${recap ? " with its last few exchanges" : ""}.`;
      if (isHopeless) return { error: `it is too long for the model, even in a fresh conversation. ${outcome.error}` };
      if (mayHaveActed) return { error: NOT_REPEATED, endings };
      Object.assign(message, UNPOSTED, { text });
      store.save();
    }
  }

  /** The message that began the turn at this place in a conversation. `undefined` when none of this channel did. */
  async messageAt(id: string, place: number): Promise<Pending | undefined> {
    const posted = this.#latest.filter((one) => this.#idOf(one) === id && (one.postedAfter ?? Infinity) <= place);
    const conversation = posted.length > 0 ? await savedConversation(this.#parts.client, id) : undefined;
    const text = conversation?.messages[place]?.content.trim();
    return posted.findLast((one) => one.text === text && findTurn(conversation, one)?.place === place);
  }

  async #persist(message: Pending, hooks: Hooks): Promise<TurnOutcome> {
    const { extension, stop } = this.#parts;
    for (const backoff = new Backoff(); ; ) {
      try {
        return await this.#advance(message, hooks);
      } catch (error) {
        stop.throwIfAborted();
        if (!(error instanceof GolemError)) throw error;
        if (!mayPass(error)) return { error: extension.secrets.redact(error.message) };
        const pause = backoff.delayAfter(0);
        extension.log.warn(
          `a message of ${this.#idOf(message)} waits: ${error.message}. Trying again in ${seconds(pause)}.`,
        );
        await sleep(pause, undefined, { signal: stop });
      }
    }
  }

  async #advance(message: Pending, hooks: Hooks): Promise<TurnOutcome> {
    const { client, stop } = this.#parts;
    if (message.turn === undefined && message.postedAfter !== undefined) {
      const outcome = await this.#watch(message);
      if (outcome !== undefined) return outcome;
      Object.assign(message, UNPOSTED);
    }
    const turn = message.turn ?? (await this.#post(message, hooks));
    if (turn === undefined) return { reply: "" };
    try {
      let reply = "";
      for await (const event of client.streamTurn(turn, { signal: stop })) {
        if (event.type === "done") reply = event.text;
        else hooks.onCall?.(event.name);
      }
      return { reply };
    } catch (error) {
      if (!(error instanceof GolemError) || error.status !== 404) throw error;
      // The turn ended over five minutes ago, or the host has been restarted.
      const found = findTurn(await this.#read(message), message);
      if (found || !message.events) return found?.reply === undefined ? LOST : { reply: found.reply };
      // The host saves a turn before it runs it, so this one never ran. Nobody could send the events again by hand.
      Object.assign(message, UNPOSTED);
      return this.#advance(message, hooks);
    }
  }

  /**
   * Gives nothing for a message that has been dropped meanwhile. A stop does not cut the request, since only its answer
   * tells for sure that the turn was posted.
   */
  async #post(message: Pending, { seal }: Hooks): Promise<string | undefined> {
    const { channel, client, store, conversations, stop } = this.#parts;
    const id = conversations.currentOf(message.chat);
    if (++this.#posted % COUNTED_TURNS === 0) this.#counts.clear();
    const count = this.#counts.get(id) ?? {
      length: (await savedConversation(client, id))?.messages.length ?? 0,
      texts: new Map<string, number>(),
    };
    this.#counts.delete(id);
    stop.throwIfAborted();
    if (message.pieces) return undefined;
    seal();
    const key = hexHash(message.text, 16);
    Object.assign(message, { conversation: id, postedAfter: count.length, repeats: count.texts.get(key) });
    store.save();
    try {
      message.turn = await client.postTurn(id, channel, message.text);
      count.texts.set(key, (message.repeats ?? 0) + 1);
      this.#counts.set(id, count);
      return message.turn;
    } catch (error) {
      const { status, cause } = error as GolemError;
      if (status !== undefined || errorCode(cause) === "ECONNREFUSED") message.postedAfter = undefined;
      throw error;
    } finally {
      store.save();
    }
  }

  /** Follows a turn whose id was never learnt. `undefined` when the host is seen not to have it. */
  async #watch(message: Pending): Promise<TurnOutcome | undefined> {
    const { extension, stop } = this.#parts;
    for (let idleAt: number | undefined; ; await sleep(LOOK_AGAIN_MS, undefined, { signal: stop })) {
      const conversation = await this.#read(message);
      const found = findTurn(conversation, message);
      if (found?.reply !== undefined) return { reply: found.reply };
      const isIdle =
        !conversation ||
        !endsMidTurn(conversation) ||
        !isRecent(conversation) ||
        savedBy(conversation) < (extension.installed?.hostStartedAt ?? 0);
      if (found && (isIdle || found.isOver)) return LOST;
      const length = conversation?.messages.length ?? 0;
      if (isIdle && idleAt === length) return undefined;
      idleAt = isIdle ? length : undefined;
    }
  }

  /** For a turn that went wrong. The host may not have saved it, so the count can no longer be trusted. */
  #read(message: Pending): Promise<Conversation | undefined> {
    this.#counts.delete(this.#idOf(message));
    return savedConversation(this.#parts.client, this.#idOf(message));
  }

  #idOf({ chat, conversation }: Pending): string {
    return conversation ?? this.#parts.conversations.firstOf(chat);
  }
}

/** The host could not be reached or was unwell, as opposed to a refusal or a turn that failed. */
export function mayPass({ status, cause }: GolemError): boolean {
  return status === undefined ? cause !== undefined : status === 401 || status >= 500;
}

function findTurn(
  conversation: Conversation | undefined,
  { text, postedAfter = 0, repeats = 0 }: Pending,
): { place: number; results: string[]; reply: string | undefined; isOver: boolean } | undefined {
  const since = conversation?.messages.slice(postedAfter) ?? [];
  const starts = since.flatMap(({ role, content }, index) => (role === "user" && content.trim() === text ? index : []));
  const start = starts[repeats];
  if (start === undefined) return undefined;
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
