import type { Cancellation } from "./cancellation.js";

/** One call's claim on a tool set. */
export interface Hold {
  exclusive: boolean;
  /** The hold of the call that made this one. */
  parent: Hold | undefined;
}

interface Waiter {
  hold: Hold;
  admit(): void;
}

/**
 * Shared holds run side by side, an exclusive one runs alone, and calls from outside go in order of arrival.
 * A call made by a holder goes first, since everyone queued is waiting for that holder to finish.
 */
export class Lock {
  readonly #active = new Set<Hold>();
  #exclusives = 0;
  #queue: Waiter[] = [];

  /** Returns nothing when the hold is granted at once. */
  acquire(hold: Hold, cancellation: Cancellation): Promise<void> | undefined {
    if (this.#queue.length === 0 && (hold.exclusive ? this.#active.size : this.#exclusives) === 0) {
      this.#activate(hold);
      return undefined;
    }
    return new Promise((resolve, reject) => {
      const waiter: Waiter = { hold, admit: resolve };
      this.#queue.push(waiter);
      const stopListening = cancellation.onCancel((reason) => {
        this.#queue = this.#queue.filter((other) => other !== waiter);
        reject(reason);
        this.#admitWaiters();
      });
      waiter.admit = () => {
        stopListening();
        resolve();
      };
      this.#admitWaiters();
    });
  }

  release(hold: Hold): void {
    if (!this.#active.delete(hold)) return;
    if (hold.exclusive) this.#exclusives--;
    if (this.#queue.length > 0) this.#admitWaiters();
  }

  #activate(hold: Hold): void {
    this.#active.add(hold);
    if (hold.exclusive) this.#exclusives++;
  }

  #admitWaiters(): void {
    for (let waiter = this.#next(); waiter; waiter = this.#next()) {
      this.#queue.splice(this.#queue.indexOf(waiter), 1);
      this.#activate(waiter.hold);
      waiter.admit();
    }
  }

  #next(): Waiter | undefined {
    const nested = this.#queue.filter(({ hold }) => ancestorsOf(hold).some((ancestor) => this.#active.has(ancestor)));
    if (nested.length === 0) return this.#queue.slice(0, 1).find(({ hold }) => this.#canRun(hold, []));
    // Two shared holders that each wait for an exclusive call would wait for each other, so a waiting one steps aside.
    const aside = nested.flatMap(({ hold }) => ancestorsOf(hold)).filter(({ exclusive }) => !exclusive);
    return nested.find(({ hold }) => this.#canRun(hold, [...ancestorsOf(hold), ...aside]));
  }

  #canRun(hold: Hold, ignored: Hold[]): boolean {
    if (!hold.exclusive && this.#exclusives === 0) return true;
    return [...this.#active].every((other) => ignored.includes(other) || !(hold.exclusive || other.exclusive));
  }
}

function ancestorsOf({ parent }: Hold): Hold[] {
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}
