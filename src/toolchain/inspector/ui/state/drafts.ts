import { effect, type Signal, signal } from "@preact/signals";

const drafts = new Map<string, Signal<string>>();

/** Text that was typed. It outlives a change of screen, a reload of an extension, and a reload of the page. */
export function draft(key: string, initial = ""): Signal<string> {
  const known = drafts.get(key);
  if (known) return known;
  const made = signal(sessionStorage.getItem(key) ?? initial);
  drafts.set(key, made);
  effect(() => {
    const text = made.value;
    try {
      sessionStorage.setItem(key, text);
    } catch {
      // The browser's store is full. The text still lasts until the page is reloaded.
    }
  });
  return made;
}

/** The attributes of a text field that shows a draft and edits it. */
export function boundTo(text: Signal<string>): { value: string; onInput(event: Event): void } {
  return {
    value: text.value,
    onInput({ currentTarget }) {
      text.value = (currentTarget as HTMLInputElement | HTMLTextAreaElement).value;
    },
  };
}

export function argumentsDraft(tool: string): Signal<string> {
  return draft(`arguments:${tool}`, "{}");
}
