import { setTimeout as sleep } from "node:timers/promises";
import type { Extension } from "../../core/extension/extension.js";
import type { Logger } from "../../core/extension/log.js";
import type { Registration } from "../../core/protocol/wire.js";
import { encodeForHost, refusal } from "../../host/client/address.js";
import type { LeaseNews, LeaseOrder } from "./lease-keeper.js";
import type { LeaseTerms } from "./post.js";
import { type HostReply, isRefusal, postToHost } from "./post.js";

const WAITING_POLL_MS = 250;

/** The way to a `LeaseKeeper`, which may run on another thread. */
export interface Keeper {
  onNews: (news: LeaseNews) => void;
  order(order: LeaseOrder): void;
}

/** An extension's place in the host's registry: taken once, then kept by a keeper that beats. */
export class Lease {
  readonly #terms: LeaseTerms;
  readonly #log: Logger;
  readonly #events: Extension["events"];
  readonly #keeper: Keeper;
  readonly #changes: ((reply: HostReply) => void)[] = [];
  #acquired: Promise<void> | undefined;
  #isGivenUp = false;
  #troubled = false;

  constructor({ host, manifest, limits, log, events }: Extension, keeper: Keeper) {
    keeper.onNews = (news) => ("changed" in news ? this.#changes.shift()?.(news.changed) : this.#report(news.beat));
    this.#keeper = keeper;
    this.#log = log;
    this.#events = events;
    this.#terms = { address: host, name: manifest.name, limits };
  }

  /**
   * Gives the host a registration. The first waits for the host as long as it takes. It throws when the host refuses,
   * and then an earlier registration stands.
   */
  async register(registration: Registration): Promise<void> {
    const body = encodeForHost("the registration", registration);
    if (!this.#acquired) {
      this.#acquired = this.#acquire(body);
      return this.#acquired;
    }
    await this.#acquired;
    const reply = await new Promise<HostReply>((resolve) => {
      this.#changes.push(resolve);
      this.#keeper.order({ change: body });
    });
    const refused = isRefusal(reply) ? refusal(reply.status, reply.body) : undefined;
    this.#events.emit("health", "registration", "a change of its tools", refused?.message);
    if (refused) throw refused;
  }

  /** The host has no route to deregister, so this only stops speaking for the name. */
  async drain(): Promise<void> {
    this.#isGivenUp = true;
    this.#keeper.order({ giveUp: true });
  }

  /** The keeper's thread may still be starting, so the first registration is sent from this one. */
  async #acquire(body: string): Promise<void> {
    for (let attempt = 0; !this.#isGivenUp; attempt++) {
      const reply = await postToHost(this.#terms, "register", body);
      if (isRefusal(reply)) throw refusal(reply.status, reply.body);
      if (this.#isGivenUp) return;
      if (reply.status === 200) return this.#keeper.order({ held: body, terms: this.#terms });
      if (attempt === 0)
        this.#log.info(
          `waiting for the Golem host at ${this.#terms.address.url}. To try an extension with no host, run \`golem dev\`.`,
        );
      await sleep(WAITING_POLL_MS);
    }
  }

  #report({ status, body }: HostReply): void {
    const troubled = status !== 200;
    if (troubled === this.#troubled) return;
    this.#troubled = troubled;
    const failure = troubled ? (status ? refusal(status, body).message : body) : undefined;
    this.#events.emit("health", "registration", "its registration", failure);
    if (troubled) this.#log.warn(`lost the host, and will keep trying: ${failure}`);
    else this.#log.info("found the host again.");
  }
}
