import type { ComponentChildren, JSX } from "preact";
import { go, route } from "../state/route.js";
import { Icon } from "./icon.js";

interface SplitProps {
  list: ComponentChildren;
  /** Names the list, on the way back to it. */
  label: string;
  isWide?: boolean;
  children: ComponentChildren;
}

/** A list beside its open item. A narrow window has room for one of the two. */
export function Split({ list, label, isWide, children }: SplitProps): JSX.Element {
  const { screen, item } = route.value;
  return (
    <div class={`split ${isWide ? "wide" : ""} ${item ? "has-item" : ""}`}>
      <div class="list-pane">{list}</div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard can do only with the focus */}
      <section class="item-pane" aria-label="Details" key={item} tabIndex={0}>
        <button type="button" class="quiet back" onClick={() => go(screen, "")}>
          <Icon name="back" /> {label}
        </button>
        {children}
      </section>
    </div>
  );
}

export function Section({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="section">
      <header>
        <h3>{title}</h3>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** Leaves out the facts that have no value. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          Boolean(value) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
