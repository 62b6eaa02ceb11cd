import { LazyQueue } from "../util/lazy-queue.js";
import type { Cancellation } from "./cancellation.js";

/** One call's claim on a tool set's lock. */
export interface Ticket {
  exclusive: boolean;
  /** The ticket of the call that made this one. */
  parent: Ticket | undefined;
  /** On the ticket that stands for a caller in another extension: the names of the tickets in its chain. */
  remoteNames?: string[];
  /** One for each lock that it holds. */
  holds?: Holder[];
}

interface Waiter {
  ticket: Ticket;
  /** The holders that it was called by, directly or not. Without any, it is a call from outside. */
  callers: Set<Holder>;
  isWaiting: boolean;
  admit(): void;
}

interface Holder {
  lock: Lock;
  ticket: Ticket;
  /** The waiters that it has called, and how many of them still wait. */
  called?: Line;
  waitingCalls: number;
}

/**
 * Shared tickets run side by side, an exclusive one runs alone, and calls from outside go in order of arrival.
 * A call made by a holder goes first, since everyone queued is waiting for that holder to finish.
 * No step looks through the waiters, so a call costs the same however many there are.
 */
export class Lock {
  #holderCount = 0;
  /** Each was called by the one before it. */
  readonly #exclusives: Holder[] = [];
  /**
   * The shared holders that are not waiting for a call of their own. Two that each wait for an exclusive call would
   * wait for each other, so one that waits does not count.
   */
  #busyShared = 0;
  readonly #all = new Line(({ isWaiting }) => isWaiting);
  readonly #nested = new Line(({ isWaiting, callers }) => isWaiting && callers.size > 0);

  /** Returns nothing when the lock is granted at once. */
  acquire(ticket: Ticket, cancellation: Cancellation): Promise<void> | undefined {
    if (!this.#all.first() && this.#isFreeFor(ticket)) {
      this.#enter(ticket);
      return undefined;
    }
    if (cancellation.reason) return Promise.reject(cancellation.reason);
    return new Promise((resolve, reject) => {
      const stopListening = cancellation.onCancel((reason) => {
        this.#stopWaiting(waiter);
        reject(reason);
        this.#admitWaiters();
      });
      const waiter = this.#startWaiting(ticket, () => {
        stopListening();
        resolve();
      });
      this.#admitWaiters();
    });
  }

  unlock(ticket: Ticket): void {
    const holder = this.#holderOf(ticket);
    if (!holder) return;
    ticket.holds = ticket.holds?.filter((other) => other !== holder);
    this.#holderCount--;
    if (ticket.exclusive) this.#exclusives.splice(this.#exclusives.indexOf(holder), 1);
    else if (holder.waitingCalls === 0) this.#busyShared--;
    for (const waiter of holder.called?.waiters() ?? []) waiter.callers.delete(holder);
    this.#admitWaiters();
  }

  #holderOf({ holds }: Ticket): Holder | undefined {
    return holds?.find(({ lock }) => lock === this);
  }

  #isFreeFor({ exclusive }: Ticket): boolean {
    return (exclusive ? this.#holderCount : this.#exclusives.length) === 0;
  }

  #enter(ticket: Ticket): void {
    const holder: Holder = { lock: this, ticket, waitingCalls: 0 };
    ticket.holds = ticket.holds ? [...ticket.holds, holder] : [holder];
    this.#holderCount++;
    if (ticket.exclusive) this.#exclusives.push(holder);
    else this.#busyShared++;
  }

  #startWaiting(ticket: Ticket, admit: () => void): Waiter {
    const waiter: Waiter = { ticket, callers: new Set(), isWaiting: true, admit };
    for (let caller = ticket.parent; caller; caller = caller.parent) {
      const holder = this.#holderOf(caller);
      if (!holder) continue;
      waiter.callers.add(holder);
      holder.called ??= new Line(({ isWaiting }) => isWaiting);
      holder.called.add(waiter);
      if (holder.waitingCalls++ === 0 && !caller.exclusive) this.#busyShared--;
    }
    this.#all.add(waiter);
    this.#nested.add(waiter);
    return waiter;
  }

  #stopWaiting(waiter: Waiter): void {
    waiter.isWaiting = false;
    for (const holder of waiter.callers) {
      if (--holder.waitingCalls === 0 && !holder.ticket.exclusive) this.#busyShared++;
    }
  }

  #admitWaiters(): void {
    for (let waiter = this.#next(); waiter; waiter = this.#next()) {
      this.#stopWaiting(waiter);
      this.#enter(waiter.ticket);
      waiter.admit();
    }
  }

  #next(): Waiter | undefined {
    if (!this.#nested.first()) {
      const first = this.#all.first();
      return first && this.#isFreeFor(first.ticket) ? first : undefined;
    }
    const innermost = this.#exclusives.at(-1);
    const candidates = innermost ? innermost.called : this.#nested;
    return this.#busyShared === 0 ? candidates?.first() : candidates?.firstShared();
  }
}

/** Waiters in order of arrival. One that no longer belongs is skipped when it reaches the front. */
class Line {
  readonly #all: LazyQueue<Waiter>;
  readonly #shared: LazyQueue<Waiter>;

  constructor(belongs: (waiter: Waiter) => boolean) {
    this.#all = new LazyQueue(belongs);
    this.#shared = new LazyQueue(belongs);
  }

  add(waiter: Waiter): void {
    this.#all.push(waiter);
    if (!waiter.ticket.exclusive) this.#shared.push(waiter);
  }

  first(): Waiter | undefined {
    return this.#all.first();
  }

  firstShared(): Waiter | undefined {
    return this.#shared.first();
  }

  waiters(): Iterable<Waiter> {
    return this.#all;
  }
}
