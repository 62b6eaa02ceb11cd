import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import { boundTo } from "../state/drafts.js";

/** Down or Enter goes on to the list below it. */
export function Search({ label, query }: { label: string; query: Signal<string> }): JSX.Element {
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    const list = document.querySelector<HTMLElement>(".list");
    list?.focus();
    list?.dispatchEvent(new KeyboardEvent("keydown", { key: "Home" }));
  }
  return (
    <input
      type="search"
      data-main-field
      aria-label={label}
      placeholder={`${label}  ( / )`}
      {...boundTo(query)}
      onKeyDown={onKeyDown}
    />
  );
}

/** Tells whether some texts hold, between them, every word of the query. */
export function matcher(query: string): (...texts: (string | undefined)[]) => boolean {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (...texts) => {
    if (words.length === 0) return true;
    const all = texts.join("\n").toLowerCase();
    return words.every((word) => all.includes(word));
  };
}
