import type { Deferred } from "./waiting.js";
import { deferred } from "./waiting.js";

interface Link<Item> {
  item: Item;
  previous: Link<Item> | undefined;
  next: Link<Item> | undefined;
}

/**
 * Work in progress that somebody may wait for the end of, such as calls or requests. The items are a linked list: a `Set`
 * makes a new table every few calls, and its outgrown tables keep finished calls alive until a full collection. That
 * costs over a tenth of the benchmark's calls a second.
 */
export class Work<Item> {
  #last: Link<Item> | undefined;
  #idle: Deferred<void> | undefined;

  get isIdle(): boolean {
    return this.#last === undefined;
  }

  /** Returns the way to say that the item has ended, which may be used more than once. */
  add(item: Item): () => void {
    const link: Link<Item> = { item, previous: this.#last, next: undefined };
    if (this.#last) this.#last.next = link;
    this.#last = link;
    return () => this.#remove(link);
  }

  /** A copy, in order of arrival. */
  list(): Item[] {
    const items: Item[] = [];
    for (let link = this.#last; link; link = link.previous) items.push(link.item);
    return items.reverse();
  }

  async idle(): Promise<void> {
    if (this.isIdle) return;
    this.#idle ??= deferred();
    await this.#idle.promise;
  }

  #remove(link: Link<Item>): void {
    const { previous, next } = link;
    if (previous) previous.next = next;
    if (next) next.previous = previous;
    if (this.#last === link) this.#last = previous;
    link.previous = undefined;
    link.next = undefined;
    if (!this.isIdle) return;
    this.#idle?.resolve();
    this.#idle = undefined;
  }
}
