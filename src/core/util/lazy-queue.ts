interface Link<Item> {
  item: Item;
  next?: Link<Item>;
}

/** A queue that items leave by ceasing to belong, for good. Each is dropped when it reaches the front. */
export class LazyQueue<Item> {
  readonly #belongs: (item: Item) => boolean;
  #head: Link<Item> | undefined;
  #tail: Link<Item> | undefined;

  constructor(belongs: (item: Item) => boolean) {
    this.#belongs = belongs;
  }

  push(item: Item): void {
    const link = { item };
    if (this.first() !== undefined && this.#tail) this.#tail.next = link;
    else this.#head = link;
    this.#tail = link;
  }

  first(): Item | undefined {
    while (this.#head && !this.#belongs(this.#head.item)) this.#head = this.#head.next;
    if (!this.#head) this.#tail = undefined;
    return this.#head?.item;
  }

  *[Symbol.iterator](): Generator<Item> {
    for (let link = this.#head; link; link = link.next) if (this.#belongs(link.item)) yield link.item;
  }
}
