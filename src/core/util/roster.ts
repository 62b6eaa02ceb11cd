interface Link<Item> {
  item: Item;
  previous: Link<Item> | undefined;
  next: Link<Item> | undefined;
}

/**
 * Items that come and go with every call. A `Set` would make a new table every few calls, and each outgrown table keeps
 * the next one alive until a full collection, which costs time and tens of megabytes.
 */
export class Roster<Item> {
  #last: Link<Item> | undefined;

  get isEmpty(): boolean {
    return this.#last === undefined;
  }

  /** Returns the way to remove it, which may be used more than once. */
  add(item: Item): () => void {
    const link: Link<Item> = { item, previous: this.#last, next: undefined };
    if (this.#last) this.#last.next = link;
    this.#last = link;
    return () => {
      const { previous, next } = link;
      if (previous) previous.next = next;
      if (next) next.previous = previous;
      if (this.#last === link) this.#last = previous;
      link.previous = undefined;
      link.next = undefined;
    };
  }

  /** A copy, in order of arrival. */
  list(): Item[] {
    const items: Item[] = [];
    for (let link = this.#last; link; link = link.previous) items.push(link.item);
    return items.reverse();
  }
}
