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

/**
 * A double click, or Enter held down, counts once. The second would run a tool again, or answer the next question unread.
 * Quiet buttons only edit or show something, and may be pressed as fast as anybody likes.
 */
export function ignoreRepeats(): void {
  function swallow(event: Event): void {
    event.preventDefault();
    event.stopPropagation();
  }
  const isOnButton = ({ target }: Event): boolean => (target as Element).closest("button:not(.quiet)") !== null;
  addEventListener("click", (event) => event.detail > 1 && isOnButton(event) && swallow(event), true);
  addEventListener(
    "keydown",
    (event) => {
      const isNewLine = event.target instanceof HTMLTextAreaElement && !event.ctrlKey && !event.metaKey;
      if (event.repeat && event.key === "Enter" && !isNewLine) swallow(event);
    },
    true,
  );
}

/** A button that adds an item to a list passes the focus to that item. */
export function focusAddedItems(): void {
  addEventListener("click", ({ target }) => {
    const list = (target as Element).closest("[data-adds-item]")?.closest(".group");
    if (!list) return;
    requestAnimationFrame(() =>
      [...list.querySelectorAll(":scope > .item")]
        .at(-1)
        ?.querySelector<HTMLElement>("button, input, select, textarea")
        ?.focus(),
    );
  });
}

/** When the element that has the focus goes away, passes the focus to its nearest neighbour, and not to the page's top. */
export function keepFocusNearby(): void {
  /** The focused element, and those around it from the inside out. */
  let trail: Element[] = [];
  addEventListener("focusin", (event) => {
    trail = event.composedPath().filter((one) => one instanceof Element);
  });
  addEventListener("pointerdown", () => {
    trail = [];
  });
  new MutationObserver(() => {
    const [focused, ...around] = trail;
    if (!focused || focused.checkVisibility()) return;
    trail = [];
    for (const element of around.filter(({ isConnected }) => isConnected)) {
      // On another screen, a field would take the keys that change screens.
      if (element.matches("main, body")) return;
      const candidates = element.querySelectorAll<HTMLElement>(
        element.matches(".split") ? "[tabindex]" : "a, button, input, select, textarea",
      );
      const visible = [...candidates].filter((one) => one.checkVisibility());
      // A save that changes an argument's type replaces its field, maybe between two keys.
      const next = visible.find(({ ariaLabel }) => ariaLabel !== null && ariaLabel === focused.ariaLabel) ?? visible[0];
      if (!next) continue;
      if (next instanceof HTMLTextAreaElement) next.selectionStart = next.value.length;
      return next.focus({ preventScroll: true });
    }
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["class"] });
}
