import { signal } from "@preact/signals";

export const SCREENS = ["chat", "timeline", "tools", "extensions"] as const;
export type Screen = (typeof SCREENS)[number];

/** `item` is the conversation, step, tool or extension that is open. */
export const route = signal(readRoute());

/** The item that was last open on each screen, so that a screen is found again as it was left. */
const lastItems = new Map<Screen, string | undefined>();

addEventListener("hashchange", follow);
follow();

export function linkTo(screen: Screen, item = lastItems.get(screen)): string {
  return `#${new URLSearchParams({ [screen]: item ?? "" })}`.replace(/=$/, "");
}

/** An `item` of "" closes the one that is open. Moving through a list `replaces` the history's entry. */
export function go(screen: Screen, item?: string, { replaces = false } = {}): void {
  history[replaces ? "replaceState" : "pushState"](null, "", linkTo(screen, item));
  follow();
}

function follow(): void {
  const next = readRoute();
  lastItems.set(next.screen, next.item);
  route.value = next;
}

function readRoute(): { screen: Screen; item: string | undefined } {
  const fields = new URLSearchParams(location.hash.slice(1));
  const screen = SCREENS.find((name) => fields.has(name)) ?? "chat";
  return { screen, item: fields.get(screen) || undefined };
}
