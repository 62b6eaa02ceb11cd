import { Queue } from "../../core/util/queue.js";
import type { LeaseTerms } from "./post.js";
import { type HostReply, isRefusal, postToHost } from "./post.js";

/** `held` is a registration that the host already has; `change` is one to send. */
export type LeaseOrder = { held: string; terms: LeaseTerms } | { change: string } | { giveUp: true };
export type LeaseNews = { changed: HostReply } | { beat: HostReply };

const RETRY_MS = 1000;

/** The half of a lease that runs on the heartbeat thread, so that beats go on while a tool blocks the main one. */
export class LeaseKeeper {
  readonly #report: (news: LeaseNews) => void;
  // One request at a time, so that an older registration never overtakes a newer.
  readonly #queue = new Queue();
  #held: (LeaseTerms & { registration: string }) | undefined;
  #hostHasIt = true;
  #timer: NodeJS.Timeout | undefined;

  constructor(report: (news: LeaseNews) => void) {
    this.#report = report;
  }

  take(order: LeaseOrder): void {
    if ("change" in order) void this.#queue.run(() => this.#change(order.change));
    else if ("giveUp" in order) this.#held = undefined;
    else {
      this.#held = { ...order.terms, registration: order.held };
      this.#beatAfter(order.terms.limits.heartbeat);
    }
  }

  #beatAfter(delay: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#queue.run(() => this.#beat()), delay);
  }

  async #beat(): Promise<void> {
    if (!this.#held) return;
    const terms = this.#held;
    const { name, limits } = terms;
    let reply = this.#hostHasIt ? await postToHost(terms, "heartbeat", JSON.stringify({ name })) : undefined;
    if (this.#held && (!reply || reply.status === 404)) {
      reply = await postToHost(terms, "register", this.#held.registration);
      this.#hostHasIt = reply.status === 200;
    }
    if (!reply) return;
    this.#report({ beat: reply });
    this.#beatAfter(reply.status === 200 || isRefusal(reply) ? limits.heartbeat : Math.min(RETRY_MS, limits.heartbeat));
  }

  async #change(body: string): Promise<void> {
    const reply = this.#held ? await postToHost(this.#held, "register", body) : { status: 0, body: "given up" };
    // A host that is away has refused nothing, and gets the change when it is back.
    if (this.#held && !isRefusal(reply)) {
      this.#held.registration = body;
      this.#hostHasIt = reply.status === 200;
      if (!this.#hostHasIt) this.#beatAfter(RETRY_MS);
    }
    this.#report({ changed: reply });
  }
}
