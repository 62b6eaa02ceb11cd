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
  admit(): void;
}

interface Holder {
  lock: Lock;
  ticket: Ticket;
  /** The waiters that the holder has called. */
  called?: Line;
}

/**
 * Shared tickets run side by side, an exclusive one runs alone, and calls from outside go in order of arrival.
 * A call made by a holder goes first, since everyone queued is waiting for that holder to finish.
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
  readonly #all = new Line();
  /** The waiters that a holder has called. */
  readonly #nested = new Line();

  /** Returns nothing when the lock is granted at once. */
  acquire(ticket: Ticket, cancellation: Cancellation): Promise<void> | undefined {
    if (this.#all.size === 0 && this.#isFreeFor(ticket)) {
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
    else if (!holder.called?.size) this.#busyShared--;
    for (const waiter of holder.called ?? []) {
      waiter.callers.delete(holder);
      if (waiter.callers.size === 0) this.#nested.leave(waiter);
    }
    this.#admitWaiters();
  }

  #holderOf({ holds }: Ticket): Holder | undefined {
    return holds?.find(({ lock }) => lock === this);
  }

  #isFreeFor({ exclusive }: Ticket): boolean {
    return (exclusive ? this.#holderCount : this.#exclusives.length) === 0;
  }

  #enter(ticket: Ticket): void {
    const holder: Holder = { lock: this, ticket };
    ticket.holds = ticket.holds ? [...ticket.holds, holder] : [holder];
    this.#holderCount++;
    if (ticket.exclusive) this.#exclusives.push(holder);
    else this.#busyShared++;
  }

  #startWaiting(ticket: Ticket, admit: () => void): Waiter {
    const waiter: Waiter = { ticket, callers: new Set(), admit };
    for (let caller = ticket.parent; caller; caller = caller.parent) {
      const holder = this.#holderOf(caller);
      if (!holder) continue;
      waiter.callers.add(holder);
      holder.called ??= new Line();
      if (holder.called.size === 0 && !caller.exclusive) this.#busyShared--;
      holder.called.join(waiter);
    }
    this.#all.join(waiter);
    if (waiter.callers.size > 0) this.#nested.join(waiter);
    return waiter;
  }

  #stopWaiting(waiter: Waiter): void {
    this.#all.leave(waiter);
    this.#nested.leave(waiter);
    for (const { called, ticket } of waiter.callers) {
      called?.leave(waiter);
      if (called?.size === 0 && !ticket.exclusive) this.#busyShared++;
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
    if (this.#nested.size === 0) {
      const first = this.#all.first();
      return first && this.#isFreeFor(first.ticket) ? first : undefined;
    }
    const innermost = this.#exclusives.at(-1);
    const candidates = innermost ? innermost.called : this.#nested;
    return (this.#busyShared === 0 ? candidates : candidates?.shared)?.first();
  }
}

/** Waiters in order of arrival. */
class Line extends Set<Waiter> {
  /** Those of the waiters that are not exclusive. */
  shared: Line | undefined;
  #first: Waiter | undefined;
  #rest: Iterator<Waiter> | undefined;

  join(waiter: Waiter): void {
    this.add(waiter);
    if (!waiter.ticket.exclusive) this.shared = (this.shared ?? new Line()).add(waiter);
  }

  leave(waiter: Waiter): void {
    this.shared?.leave(waiter);
    this.delete(waiter);
    if (this.size === 0) this.#first = this.#rest = undefined;
  }

  /** One iterator is kept, since a new one would step over every waiter that has left. */
  first(): Waiter | undefined {
    if (this.size === 0 || this.has(this.#first as Waiter)) return this.#first;
    this.#rest ??= this.values();
    this.#first = this.#rest.next().value;
    return this.#first;
  }
}
