import { setTimeout as sleep } from "node:timers/promises";
import { log } from "../../core/extension/log.js";
import type { Registration } from "../../core/protocol/wire.js";
import { encodeForHost, refusal } from "../../host/client/address.js";
import type { HeartbeatThread } from "../heartbeat/thread.js";
import type { LeaseTerms } from "./lease-keeper.js";
import { type HostReply, isRefusal, postToHost } from "./post.js";

const WAITING_POLL_MS = 250;

/** An extension's place in the host's registry: taken once, then kept by a thread that beats. */
export class Lease {
  readonly #terms: LeaseTerms;
  readonly #changes: ((reply: HostReply) => void)[] = [];
  readonly #thread: HeartbeatThread;
  #released = false;
  #troubled = false;

  constructor(thread: HeartbeatThread, terms: LeaseTerms) {
    thread.onNews = (news) => ("changed" in news ? this.#changes.shift()?.(news.changed) : this.#report(news.beat));
    this.#thread = thread;
    this.#terms = terms;
  }

  /** Waits for the host as long as it takes. Throws when it refuses. */
  async acquire(registration: Registration): Promise<void> {
    const { address } = this.#terms;
    const body = encodeForHost("the registration", registration);
    for (let attempt = 0; !this.#released; attempt++) {
      const reply = await postToHost(address, "register", body);
      if (isRefusal(reply)) throw refusal(reply.status, reply.body);
      if (this.#released) return;
      if (reply.status === 200) return this.#thread.order({ held: body, terms: this.#terms });
      if (attempt === 0)
        log.info(`waiting for the Golem host at ${address.url}. To try an extension with no host, run \`golem dev\`.`);
      await sleep(WAITING_POLL_MS);
    }
  }

  /** Replaces the registration. Throws when the host refuses, and the earlier one stands. */
  async change(registration: Registration): Promise<void> {
    this.#thread.order({ change: encodeForHost("the registration", registration) });
    const reply = await new Promise<HostReply>((resolve) => this.#changes.push(resolve));
    if (isRefusal(reply)) throw refusal(reply.status, reply.body);
  }

  /** The host has no route to deregister, so this only stops speaking for the name. */
  async drain(): Promise<void> {
    this.#released = true;
    this.#thread.order({ release: true });
  }

  #report({ status, body }: HostReply): void {
    const troubled = status !== 200;
    if (troubled === this.#troubled) return;
    this.#troubled = troubled;
    if (troubled) log.warn(`lost the host, and will keep trying: ${status ? refusal(status, body).message : body}`);
    else log.info("found the host again.");
  }
}
