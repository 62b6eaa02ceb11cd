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
      const next = [...candidates].find((one) => one.checkVisibility());
      if (next) return next.focus({ preventScroll: true });
    }
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["class"] });
}
