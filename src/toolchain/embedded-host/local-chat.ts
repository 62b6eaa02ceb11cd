import type { LocalPerson } from "../../core/person/person.js";
import { TIME_LIMITS } from "../../core/protocol/limits.js";
import { withoutRedirects } from "../../core/protocol/redirects.js";
import type { EventBatch } from "../../core/protocol/wake.js";
import { Queue } from "../../core/util/queue.js";
import { describeThrown } from "../../core/util/thrown.js";
import { Events, type TurnOutcome } from "../../features/chat/events.js";
import type { ChatState, Pending } from "../../features/chat/store.js";
import type { Turn, TurnOptions, TurnRecord } from "./turn.js";

/** What the chat needs of its host. */
interface ChatHost {
  postTurn(posted: Omit<TurnRecord, "calls">, options?: TurnOptions): Turn;
  channelOf(conversation: string): string | undefined;
  /** Shows the person what a chat channel would have sent them. `source` is the extension of the first event. */
  show(conversation: string, markdown: string, source: string): void;
}

/** Does for the person at hand what a chat channel does with events and with what tools have told, in memory. */
export class LocalChat {
  /** Until then events wait with their senders, so that their first turn finds every extension's tools. */
  isOpen = false;
  /** The events that were caused until then are dropped. A replay has their turns in its recording. */
  dropsUntil = 0;
  readonly #host: ChatHost;
  readonly #home: string;
  readonly #state: Pick<ChatState, "inbox" | "taken" | "told"> = { inbox: [], taken: [], told: [] };
  /** The model that the person last wrote to, by conversation and under `undefined` in any. It answers the events there too. */
  readonly #models = new Map<string | undefined, TurnOptions["model"]>();
  readonly #queue = new Queue();
  readonly #events: Events;

  /** `home` is the conversation that stands for the owner's private chat. */
  constructor(host: ChatHost, home: string) {
    this.#host = host;
    this.#home = home;
    this.#events = new Events({
      state: this.#state,
      add: (message) => void this.#state.inbox.push(message),
      save() {},
      answer: (message) => void this.#queue.run(() => this.#answer(message), message.chat),
      tell: (message, text) => this.#show(message, text),
      loopNotice: TIME_LIMITS.loopNotice,
    });
  }

  /** The same person, whose messages the agent hears of, and who takes events. */
  around<Person extends LocalPerson>(person: Person): Person {
    const additions: LocalPerson = {
      takeEvents: (batch) => this.#take(batch),
      deliver: (message, ...rest) => {
        if (message.kind === "tell") this.#events.noteTold(message.conversation ?? this.#home, message);
        return person.deliver(message, ...rest);
      },
    };
    return { ...person, ...additions };
  }

  /** Posts what the person has written. */
  say(posted: Omit<TurnRecord, "calls">, options?: TurnOptions): Turn {
    const message = {
      chat: posted.conversation,
      sender: "",
      text: withoutRedirects(posted.text, "[the address of a sign-in]"),
    };
    this.#models.set(message.chat, options?.model).set(undefined, options?.model);
    this.#events.seal(message);
    const turn = this.#host.postTurn({ ...posted, text: message.text }, options);
    this.#events.release(message.chat);
    void this.#queue.run(() => turn.ended, message.chat);
    return turn;
  }

  #take(batch: EventBatch): void {
    if (!this.isOpen) throw new Error("the other extensions are still starting");
    const events = batch.events.filter(({ at, causedAt = at }) => causedAt > this.dropsUntil);
    this.#events.take(batch.conversation ?? this.#home, { ...batch, events });
  }

  async #answer(message: Pending): Promise<void> {
    const reply = await this.#events.replyTo(message, () =>
      this.#run(message).catch((error) => ({ error: describeThrown(error) })),
    );
    this.#state.inbox.splice(this.#state.inbox.indexOf(message), 1);
    if (reply) this.#show(message, reply);
  }

  async #run(message: Pending): Promise<TurnOutcome> {
    const { chat: conversation } = message;
    this.#events.seal(message);
    const channel = this.#host.channelOf(conversation) ?? (conversation.split(":", 1)[0] || this.#home);
    const model = this.#models.get(this.#models.has(conversation) ? conversation : undefined);
    const { reply = "", error } = await this.#host.postTurn({ conversation, channel, text: message.text }, { model })
      .ended;
    return error === undefined ? { reply } : { error };
  }

  #show({ chat, events }: Pending, markdown: string): void {
    this.#host.show(chat, markdown, events?.[0]?.source ?? "");
  }
}
