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
