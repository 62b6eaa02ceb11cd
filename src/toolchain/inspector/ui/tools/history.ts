import { type Signal, signal } from "@preact/signals";
import { isRecord, parseExactly, toText } from "../json.js";
import { adopted, plain } from "./value.js";

const UNDO_STEPS = 500;

interface Version {
  /** The form's value. While `text` is no JSON object, it is the last that was. */
  value: unknown;
  /** What is sent: the value as JSON, or what was typed in the JSON's field. */
  text: string;
  /** Why `text` is no JSON object. */
  problem?: string;
}

/** The arguments of one tool, and the way back and forth through their versions. */
export class ArgumentsHistory {
  readonly state: Signal<{ past: Version[]; now: Version; future: Version[] }>;
  /** Where the last change put one character into the text, if that is all it did. */
  #typedAt: number | undefined;

  /** `value` is the one that went with the text, if that is known. */
  constructor(text: string, value: unknown = {}) {
    this.state = signal({ past: [], now: versionOf(text, value), future: [] });
  }

  get now(): Version {
    return this.state.value.now;
  }

  setValue(value: unknown): void {
    this.#add({ value, text: toText(plain(value)) });
  }

  setText(text: string): void {
    this.#add(versionOf(text, this.now.value));
  }

  undo(): void {
    const { past, now, future } = this.state.value;
    const earlier = past.at(-1);
    this.#typedAt = undefined;
    if (earlier) this.state.value = { past: past.slice(0, -1), now: earlier, future: [now, ...future] };
  }

  redo(): void {
    const { past, now, future } = this.state.value;
    const [later, ...rest] = future;
    this.#typedAt = undefined;
    if (later) this.state.value = { past: [...past, now], now: later, future: rest };
  }

  /** A run of typing is undone at once, and a change that leaves the text as it is needs no undoing. */
  #add(next: Version): void {
    const { past, now, future } = this.state.value;
    const at = insertionIn(now.text, next.text);
    const isSame = next.text === now.text;
    const goesOn = isSame || (at !== undefined && at - 1 === this.#typedAt);
    this.#typedAt = at;
    this.state.value = {
      past: goesOn ? past : [...past, now].slice(-UNDO_STEPS),
      now: next,
      future: isSame ? future : [],
    };
  }
}

function versionOf(text: string, old: unknown): Version {
  const { value, error = "The arguments must be a JSON object" } = parseExactly(text.trim() || "{}");
  return isRecord(value) ? { value: adopted(old, value), text } : { value: old, text, problem: error };
}

function insertionIn(before: string, after: string): number | undefined {
  if (after.length !== before.length + 1) return undefined;
  let at = 0;
  while (at < before.length && before[at] === after[at]) at++;
  return before.slice(at) === after.slice(at + 1) ? at : undefined;
}
