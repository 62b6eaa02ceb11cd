import { saveResult } from "../../core/call/results/files.js";
import type { Extension } from "../../core/extension/extension.js";
import { tryLock } from "../../core/extension/process-lock.js";
import { NobodyThere } from "../../core/person/person.js";
import { SetupError } from "../../core/protocol/errors.js";
import { jsonBytes } from "../../core/protocol/json.js";
import { EVENT_BYTES, TELL_MS } from "../../core/protocol/limits.js";
import { Backoff } from "../../core/util/backoff.js";
import { now } from "../../core/util/clock.js";
import { counted } from "../../core/util/text.js";
import { describeThrown } from "../../core/util/thrown.js";
import { pause } from "../../core/util/waiting.js";
import { Spool, type StoredEvent } from "./spool.js";

/** A burst that goes on is handed over after this many times the gap that ends one. */
const LONGEST_BURST = 8;
const RETRY = { first: 50, longest: 5000 };
const TRIM_MS = 24 * 60 * 60_000;
/** How long events wait for a channel that may have them already. After that, it is taken to have been uninstalled. */
const BOUND_MS = 7 * 24 * 60 * 60_000;

/** What is kept in memory of a waiting event. Those with one `line` go to one place, in order. */
interface Waiting {
  name: string;
  line: string;
  at: number;
  order: number;
  bytes: number;
}

/** Hands the stored events to the chat channels, and tries until each has been taken. */
export class Courier {
  readonly #extension: Extension;
  readonly #stop: AbortSignal;
  readonly #spool: Spool;
  /** `undefined` for a file that cannot be read. */
  #index = new Map<string, Waiting | undefined>();
  /** By line, why nobody has taken its events, as it was last logged. */
  readonly #problems = new Map<string, string>();
  #running: Promise<void> | undefined;
  #storedAt = -Infinity;
  #trimmedAt = -Infinity;

  constructor(extension: Extension, stop: AbortSignal) {
    this.#extension = extension;
    this.#stop = stop;
    this.#spool = new Spool(extension.state);
  }

  /** Call it when events may be waiting. */
  start({ isNew = false } = {}): void {
    if (isNew) this.#storedAt = now();
    this.#running ??= this.#run()
      .catch((error) => this.#extension.log.error("the waiting events could not be read", error))
      .finally(() => {
        this.#running = undefined;
      });
  }

  async idle(): Promise<void> {
    await this.#running;
  }

  async #run(): Promise<void> {
    for (let backoff = new Backoff(RETRY); ; ) {
      await this.#endOfBurst();
      const taken = this.#stop.aborted ? [] : await this.#round();
      if (taken.length === 0) return;
      if (taken.includes(true)) backoff = new Backoff(RETRY);
      else await pause(backoff.delayAfter(0), this.#stop);
    }
  }

  async #endOfBurst(): Promise<void> {
    const { eventBurst } = this.#extension.limits;
    const latest = now() + eventBurst * LONGEST_BURST;
    const left = (): number => Math.min(this.#storedAt + eventBurst, latest) - now();
    while (left() > 0 && !this.#stop.aborted) await pause(left(), this.#stop);
  }

  /** Offers one turn's worth of each line. Gives for each whether that was taken, and so nothing when no event waits. */
  async #round(): Promise<boolean[]> {
    const unlock = tryLock(this.#extension.state.pathIn("locks", ["events"]));
    if (!unlock) return [false];
    try {
      if (now() - this.#trimmedAt > TRIM_MS) {
        this.#trimmedAt = now();
        this.#spool.forgetOldKeys();
      }
      const lines = new Map<string, Waiting[]>();
      for (const one of this.#waiting()) {
        if (!lines.has(one.line)) lines.set(one.line, []);
        lines.get(one.line)?.push(one);
      }
      return await Promise.all([...lines].map(([line, waiting]) => this.#offer(line, waiting)));
    } finally {
      unlock();
    }
  }

  async #offer(line: string, waiting: Waiting[]): Promise<boolean> {
    const { person, manifest, log } = this.#extension;
    const names = firstBatch(waiting);
    const oldest = names[0] as string;
    try {
      const first = this.#spool.read(oldest);
      const bound = first.offered && Date.now() - first.offered.at < BOUND_MS ? first.offered.channel : undefined;
      const inbox = await person.inboxFor(first.to, AbortSignal.timeout(TELL_MS), bound);
      if (bound !== inbox.channel)
        this.#spool.write(oldest, { ...first, offered: { channel: inbox.channel, at: Date.now() } });
      await inbox.take({ line: `${manifest.name} ${line}`, events: names.map((name) => this.#spool.read(name).event) });
      // The first goes last, since it says who may have the others.
      for (const name of names.reverse()) this.#spool.remove(name);
      this.#problems.delete(line);
      return true;
    } catch (error) {
      if (error instanceof NobodyThere && error.doubt === "user") {
        this.#withhold(names);
        return true;
      }
      const problem = describeThrown(error);
      // A chat that is still busy with earlier events is no cause for alarm.
      const level = error instanceof NobodyThere ? "warn" : "debug";
      if (problem !== this.#problems.get(line)) log[level](`${counted(waiting.length, "event")} must wait: ${problem}`);
      this.#problems.set(line, problem);
      return false;
    }
  }

  /** These events may be any user's, so they could never be delivered. The first becomes word of that for the owner. */
  #withhold(names: string[]): void {
    const stored = names.map((name) => this.#spool.read(name));
    const bytes = Buffer.from(JSON.stringify(stored.map(({ event }) => event)));
    const path = saveResult(this.#extension, { bytes, type: "application/json" });
    const count = counted(names.length, "event");
    this.#extension.log.warn(`it is not known which user is meant, so the agent does not get ${count}. See ${path}`);
    const [[oldest = "", ...others], { event, order }] = [names, stored[0] as StoredEvent];
    const text = `This extension has withheld ${count}, since it is not known which user began it. Its log says where that is saved. Tell the user so.`;
    for (const name of others) this.#spool.remove(name);
    this.#spool.write(oldest, { event: { ...event, text, data: undefined, quiet: false }, to: { callers: [] }, order });
    this.#index.delete(oldest);
  }

  /** Oldest first. Only a file that is new is read. */
  #waiting(): Waiting[] {
    const known = this.#index;
    this.#index = new Map(
      this.#spool.names().map((name) => [name, known.has(name) ? known.get(name) : this.#read(name)]),
    );
    return [...this.#index.values()]
      .filter((one) => one !== undefined)
      .sort((a, b) => a.at - b.at || a.order - b.order);
  }

  #read(name: string): Waiting | undefined {
    let stored: StoredEvent;
    try {
      // A kill came between noting its key and removing it.
      if (this.#spool.hasRun(name)) return void this.#spool.remove(name);
      stored = this.#spool.read(name);
    } catch (error) {
      // Any other failure may pass, and the next look reads the file again.
      if (!(error instanceof SetupError)) throw error;
      this.#extension.log.warn(`an event is passed over: ${describeThrown(error)}`);
      return undefined;
    }
    const { event, to, order } = stored;
    return { name, line: JSON.stringify(to), at: event.at, order, bytes: jsonBytes(event) };
  }
}

function firstBatch(waiting: Waiting[]): string[] {
  const names: string[] = [];
  let room = EVENT_BYTES;
  for (const { name, bytes } of waiting) {
    room -= bytes;
    if (room < 0 && names.length > 0) break;
    names.push(name);
  }
  return names;
}
