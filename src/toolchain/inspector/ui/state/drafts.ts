import { type Signal, signal } from "@preact/signals";

const drafts = new Map<string, Signal<string>>();

/** Text that was typed. The browser keeps it, so it outlives a reload of the page and a restart of `golem dev`. */
export function draft(key: string, initial = ""): Signal<string> {
  const known = drafts.get(key);
  if (known) return known;
  let stored = localStorage.getItem(key) ?? initial;
  const made = signal(stored);
  drafts.set(key, made);
  made.subscribe((text) => {
    if (text === stored) return;
    stored = text;
    localStorage.removeItem(key);
    try {
      if (text !== initial) localStorage.setItem(key, text);
    } catch {
      // The browser's store is full. The text still lasts until the page is reloaded.
    }
  });
  return made;
}

/** The attributes of a text field that shows a text and edits it. */
export function boundTo(text: Signal<string>): { value: string; onInput(event: Event): void } {
  return {
    value: text.value,
    onInput({ currentTarget }) {
      text.value = (currentTarget as HTMLInputElement | HTMLTextAreaElement).value;
    },
  };
}
