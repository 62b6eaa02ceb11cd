import type { Cancellation } from "./cancellation.js";

/** One call's claim on a tool set's lock. */
export interface Ticket {
  exclusive: boolean;
  /** The ticket of the call that made this one. */
  parent: Ticket | undefined;
  /** On the ticket that stands for a caller in another extension: the names of the tickets in its chain. */
  remoteNames?: string[];
}

interface Waiter {
  ticket: Ticket;
  admit(): void;
}

/**
 * Shared tickets run side by side, an exclusive one runs alone, and calls from outside go in order of arrival.
 * A call made by a holder goes first, since everyone queued is waiting for that holder to finish.
 */
export class Lock {
  readonly #active = new Set<Ticket>();
  #exclusives = 0;
  #queue: Waiter[] = [];

  /** Returns nothing when the ticket is granted at once. */
  acquire(ticket: Ticket, cancellation: Cancellation): Promise<void> | undefined {
    if (this.#queue.length === 0 && (ticket.exclusive ? this.#active.size : this.#exclusives) === 0) {
      this.#activate(ticket);
      return undefined;
    }
    return new Promise((resolve, reject) => {
      const waiter: Waiter = { ticket, admit: resolve };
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

  release(ticket: Ticket): void {
    if (!this.#active.delete(ticket)) return;
    if (ticket.exclusive) this.#exclusives--;
    if (this.#queue.length > 0) this.#admitWaiters();
  }

  #activate(ticket: Ticket): void {
    this.#active.add(ticket);
    if (ticket.exclusive) this.#exclusives++;
  }

  #admitWaiters(): void {
    for (let waiter = this.#next(); waiter; waiter = this.#next()) {
      this.#queue.splice(this.#queue.indexOf(waiter), 1);
      this.#activate(waiter.ticket);
      waiter.admit();
    }
  }

  #next(): Waiter | undefined {
    const nested = this.#queue.filter(({ ticket }) =>
      ancestorsOf(ticket).some((ancestor) => this.#active.has(ancestor)),
    );
    if (nested.length === 0) return this.#queue.slice(0, 1).find(({ ticket }) => this.#canRun(ticket, []));
    // Two shared holders that each wait for an exclusive call would wait for each other, so a waiting one steps aside.
    const aside = nested.flatMap(({ ticket }) => ancestorsOf(ticket)).filter(({ exclusive }) => !exclusive);
    return nested.find(({ ticket }) => this.#canRun(ticket, [...ancestorsOf(ticket), ...aside]));
  }

  #canRun(ticket: Ticket, ignored: Ticket[]): boolean {
    if (!ticket.exclusive && this.#exclusives === 0) return true;
    return [...this.#active].every((other) => ignored.includes(other) || !(ticket.exclusive || other.exclusive));
  }
}

function ancestorsOf({ parent }: Ticket): Ticket[] {
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}
