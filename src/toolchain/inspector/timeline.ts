import { EventEmitter } from "node:events";
import { TIMELINE_STEPS, TIMELINE_TEXT_LENGTH } from "../../core/protocol/limits.js";
import type { Details, Step } from "./wire.js";

export interface Entry {
  readonly step: Omit<Step, "input" | "output" | "said" | "afterwards" | "files" | "isTrimmed">;
  readonly details: Details;
  /** Makes an input that would be too large to keep, when it is asked for. */
  readonly wholeInput?: () => string;
}

interface Kept extends Entry {
  readonly children: Set<string>;
  length: number;
}

export type NewStep = Pick<Step, "id" | "kind" | "name"> & Partial<Entry["step"]> & Pick<Entry, "wholeInput">;

function currentTime(): number {
  return performance.timeOrigin + performance.now();
}

/** The latest steps, within the limits. Their texts are whole and keep their secrets: `display.ts` hides and cuts them. */
export class Timeline {
  readonly events = new EventEmitter<{ changed: [id: string] }>().setMaxListeners(0);
  isPartial = false;
  readonly #entries = new Map<string, Kept>();
  #length = 0;

  add({ wholeInput, parent, ...given }: NewStep, input: string): void {
    const above = parent === undefined ? undefined : this.#entries.get(parent);
    above?.children.add(given.id);
    const step = {
      status: "running" as const,
      startedAt: currentTime(),
      revision: 0,
      ...given,
      parent: above?.step.id,
    };
    this.#entries.set(step.id, { step, details: { input }, wholeInput, children: new Set(), length: 0 });
    this.change(step.id, () => {});
  }

  /** Does nothing if the step has been forgotten. */
  change(id: string, edit: (entry: Entry) => void): void {
    const entry = this.#entries.get(id);
    if (!entry) return;
    edit(entry);
    entry.step.revision++;
    const length = lengthOf(entry.details) + entry.step.name.length;
    this.#length += length - entry.length;
    entry.length = length;
    this.events.emit("changed", id);
    this.#trim();
  }

  end(id: string, status: Step["status"], output: string | undefined, endedAt = currentTime()): void {
    this.change(id, ({ step, details }) => {
      Object.assign(step, { status, endedAt });
      details.output = output;
    });
  }

  entry(id: string): Entry | undefined {
    return this.#entries.get(id);
  }

  findLast(matches: (entry: Entry) => boolean): Entry | undefined {
    return [...this.#entries.values()].findLast(matches);
  }

  /** Oldest first. */
  ids(): string[] {
    return [...this.#entries.keys()];
  }

  /** A turn goes with all that is under it. One that is still running loses only its oldest steps. */
  #trim(): void {
    const isOver = (): boolean => this.#entries.size > TIMELINE_STEPS || this.#length > TIMELINE_TEXT_LENGTH;
    if (!isOver()) return;
    for (const entry of this.#entries.values()) {
      if (entry.step.endedAt !== undefined) this.#forget(entry);
      if (!isOver()) return;
    }
  }

  #forget({ step, children, length }: Kept): void {
    this.isPartial = true;
    this.#entries.delete(step.id);
    this.#length -= length;
    if (step.parent) this.#entries.get(step.parent)?.children.delete(step.id);
    this.events.emit("changed", step.id);
    for (const id of children) {
      const child = this.#entries.get(id) as Kept;
      if (child.step.endedAt !== undefined) this.#forget(child);
      // This child has outlived its parent, as a call that nobody awaited may.
      else this.#adopt(child);
    }
  }

  #adopt({ step }: Kept): void {
    step.parent = undefined;
    this.events.emit("changed", step.id);
  }
}

function lengthOf(value: unknown): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return 1;
  return Object.values(value).reduce((sum: number, member) => sum + lengthOf(member), 0);
}
