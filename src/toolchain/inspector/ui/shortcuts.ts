import { go, SCREENS } from "./state/route.js";

/** Outside a field, a digit opens that screen, and `/` goes to the screen's main field. */
export function listenForShortcuts(): void {
  addEventListener("keydown", (event) => {
    const isTyping = (event.target as Element).closest("input, textarea, select, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const screen = SCREENS[Number(event.key) - 1];
    if (screen) go(screen);
    else if (event.key === "/") document.querySelector<HTMLElement>("[data-main-field]")?.focus();
    else return;
    event.preventDefault();
  });
}
