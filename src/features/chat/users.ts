import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "../../core/extension/log.js";
import { CHAT_MEMORY } from "../../core/protocol/limits.js";
import { describeThrown } from "../../core/util/thrown.js";
import { escapeMarkdown } from "./markdown.js";
import type { Outbox } from "./outbox.js";
import { remember, type Store } from "./store.js";
import type { Incoming, Transport } from "./types.js";

const LOOK_AGAIN_MS = 200;

/** Who may write, and where the owner is. The list is read each time, so a channel may change it as it runs. */
export class Users {
  readonly #log: Logger;
  readonly #transport: Transport;
  readonly #store: Store;
  readonly #outbox: Outbox;
  readonly #beingTold = new Set<string>();
  readonly #groups = new Set<string>();

  constructor(log: Logger, transport: Transport, store: Store, outbox: Outbox) {
    this.#log = log;
    this.#transport = transport;
    this.#store = store;
    this.#outbox = outbox;
  }

  get owner(): string | undefined {
    return this.#ids[0];
  }

  get ownerWroteAt(): number {
    return this.#lastOfOwner?.wroteAt ?? 0;
  }

  get isShared(): boolean {
    return new Set(this.#ids).size > 1;
  }

  /** The private chat in which the owner last wrote. */
  get ownersLastChat(): string | undefined {
    return this.#lastOfOwner?.chat;
  }

  /** As far as the messages since the start show. */
  isGroup(chat: string): boolean {
    return this.#groups.has(chat);
  }

  admits(sender: string): boolean {
    return this.#ids.includes(sender);
  }

  /** Waits until somebody is admitted, since a channel may learn its users only as it connects. False after a stop. */
  async listed(stop: AbortSignal): Promise<boolean> {
    while (!this.owner && !stop.aborted) await sleep(LOOK_AGAIN_MS);
    return !stop.aborted;
  }

  /** The caller saves the store. */
  noteMessage({ chat, sender, isGroup }: Incoming): void {
    if (isGroup) this.#groups.add(chat);
    else if (sender === this.owner) this.#store.state.owner = { user: sender, chat, wroteAt: Date.now() };
  }

  async ownersChat(): Promise<string> {
    const { owner } = this;
    if (!owner) throw new Error(`the channel ${this.#transport.id} admits nobody, so it has no owner`);
    const chat = String((await this.#transport.privateChat?.(owner)) ?? this.#lastOfOwner?.chat ?? owner);
    if (!this.#groups.has(chat)) return chat;
    throw new Error(`the channel ${this.#transport.id} knows no private chat with its owner. Write to it in one`);
  }

  /** The notice does not wait for the service, so that strangers cannot hold up the messages after theirs. */
  turnAway({ chat, sender, isGroup }: Incoming): void {
    const { strangers } = this.#store.state;
    if (isGroup || strangers.includes(sender) || this.#beingTold.has(sender)) return;
    this.#beingTold.add(sender);
    this.#log.info(`${this.#transport.id} turned away ${JSON.stringify(sender)}, who is not among its users.`);
    this.#outbox
      .send(
        chat,
        `This bot is private. Your user id is ${escapeMarkdown(sender)}; its owner can add that to its users.`,
      )
      .then(() => {
        remember(strangers, sender, CHAT_MEMORY);
        this.#store.save();
      })
      .catch((error) => this.#log.warn(`a stranger was not told their id: ${describeThrown(error)}`))
      .finally(() => this.#beingTold.delete(sender));
  }

  /** `"".split(",")` gives one empty id. */
  get #ids(): string[] {
    return this.#transport.users.map((user) => String(user ?? "").trim()).filter(Boolean);
  }

  get #lastOfOwner(): { chat: string; wroteAt: number } | undefined {
    const { owner } = this.#store.state;
    return owner?.user === this.owner ? owner : undefined;
  }
}
