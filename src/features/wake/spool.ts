import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { StateFolder } from "../../core/extension/state.js";
import { PRIVATE_FILE, readRecord, recordsIn, writeRecord } from "../../core/extension/state-files.js";
import { trimFolder } from "../../core/extension/trim-folder.js";
import type { Address } from "../../core/person/person.js";
import { SetupError, ToolError } from "../../core/protocol/errors.js";
import { EVENT_KEY_MS, EVENT_KEYS, WAITING_EVENTS } from "../../core/protocol/limits.js";
import type { AgentEvent } from "../../core/protocol/wake.js";
import { hexHash } from "../../core/util/hash.js";

const FORMAT = 1;
const KEYED = "key-";

export interface StoredEvent {
  event: AgentEvent;
  to: Address;
  /** Orders the events of one millisecond. */
  order: number;
  /** The channel that has been offered this event and those after it, and may have them. */
  offered?: { channel: string; at: number };
}

/** At least as many as each folder holds of this process's events. Counting at each one would take quadratic time. */
const counts = new Map<string, number>();
let lastOrder = 0;

/**
 * The events that no chat channel has taken yet. Each is a file in `events/`, so any copy of the extension can add one, at
 * the same cost however many wait. An empty file of the same name in `event-keys/` says that its key has been used.
 */
export class Spool {
  readonly #folder: string;
  readonly #keys: string;

  constructor(state: StateFolder) {
    this.#folder = state.pathIn("events", []);
    this.#keys = state.pathIn("event-keys", []);
  }

  /** False when an event with this key waits or has run. */
  add(event: AgentEvent, to: Address, key: string | undefined): boolean {
    const name = key === undefined ? event.id : KEYED + hexHash(JSON.stringify(key), 32);
    if (existsSync(this.#fileOf(name)) || this.hasRun(name)) return false;
    const known = counts.get(this.#folder) ?? WAITING_EVENTS;
    const count = known < WAITING_EVENTS ? known : this.names().length;
    if (count >= WAITING_EVENTS) {
      throw new ToolError(
        `${WAITING_EVENTS} events are waiting already, so this one was not stored. They wait for a chat channel: see that one is running, with \`golem status\`.`,
        { kind: "unavailable" },
      );
    }
    this.write(name, { event, to, order: ++lastOrder });
    counts.set(this.#folder, count + 1);
    return true;
  }

  names(): string[] {
    return recordsIn(this.#folder);
  }

  read(name: string): StoredEvent {
    const stored = readRecord<StoredEvent>(this.#fileOf(name), FORMAT);
    if (typeof stored?.event?.text === "string" && stored.to) return stored;
    throw new SetupError(`${this.#fileOf(name)} is damaged. Mend or delete it.`);
  }

  write(name: string, stored: StoredEvent): void {
    writeRecord(this.#fileOf(name), FORMAT, stored, { flush: true });
  }

  hasRun(name: string): boolean {
    return name.startsWith(KEYED) && existsSync(join(this.#keys, name));
  }

  remove(name: string): void {
    if (name.startsWith(KEYED)) writeFileSync(join(this.#keys, name), "", { mode: PRIVATE_FILE });
    rmSync(this.#fileOf(name), { force: true });
  }

  forgetOldKeys(): void {
    trimFolder(this.#keys, { bytes: EVENT_KEYS, leastFileBytes: 1, age: EVENT_KEY_MS });
  }

  #fileOf(name: string): string {
    return join(this.#folder, `${name}.json`);
  }
}
