import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useFollowEnd } from "./follow-end.js";

/** Rows beyond the edges, so that a quick scroll shows no gap. */
const SPARE_ROWS = 10;

interface ListProps<Item> {
  label: string;
  items: Item[];
  idOf(item: Item): string;
  /** In pixels. */
  rowHeight: number;
  selected: string | undefined;
  onSelect(id: string): void;
  followsEnd?: boolean;
  /** The search by which the items are ranked. When it changes, the best come into view. */
  rankedBy?: string;
  /** Makes it a tree, whose rows open and close with the right and left keys. */
  tree?: { placeOf(item: Item): { depth: number; isOpen?: boolean }; setOpen(item: Item, isOpen: boolean): void };
  children(item: Item): ComponentChildren;
}

/** A list of any length, of which only the rows in view exist. */
export function List<Item>({
  label,
  items,
  idOf,
  rowHeight,
  selected,
  onSelect,
  followsEnd,
  rankedBy,
  tree,
  children,
}: ListProps<Item>): JSX.Element {
  const prefix = useId();
  const scroller = useFollowEnd<HTMLDivElement>(followsEnd === true);
  const [top, setTop] = useState(0);
  // Where the keyboard is. In a narrow window the open item hides the list, so there only Enter opens one.
  const [cursor, setCursor] = useState(selected);
  const revealed = useRef<string | undefined>(undefined);
  const index = cursor === undefined ? -1 : items.findIndex((item) => idOf(item) === cursor);
  const first = Math.max(0, Math.min(Math.floor(top / rowHeight), items.length) - SPARE_ROWS);
  const shown = items.slice(
    first,
    first + Math.ceil(Math.max(screen.height, innerHeight) / rowHeight) + 2 * SPARE_ROWS,
  );

  useLayoutEffect(() => void (selected && setCursor(selected)), [selected]);
  const ranking = useRef(rankedBy);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (element && ranking.current !== rankedBy) {
      [ranking.current, revealed.current, element.scrollTop] = [rankedBy, cursor, 0];
      setTop(0);
    }
    if (!element?.clientHeight || index === -1 || revealed.current === cursor) return;
    revealed.current = cursor;
    const latest = index * rowHeight;
    element.scrollTop = Math.min(latest, Math.max(element.scrollTop, latest + rowHeight - element.clientHeight));
  });

  function onKeyDown(event: KeyboardEvent): void {
    const page = Math.floor((scroller.current?.clientHeight ?? 0) / rowHeight);
    const moves: Record<string, number> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      Home: -Infinity,
      End: Infinity,
    };
    const move = moves[event.key];
    const target = items[Math.max(0, Math.min(items.length - 1, index + (move ?? 0)))];
    if (target === undefined) return;
    if (move !== undefined || event.key === "Enter") {
      setCursor(idOf(target));
      if (event.key === "Enter" || !matchMedia("(width < 800px)").matches) onSelect(idOf(target));
    } else if (tree && /^Arrow(Left|Right)$/.test(event.key)) tree.setOpen(target, event.key === "ArrowRight");
    else return;
    event.preventDefault();
  }

  const rows = shown.map((item, offset) => {
    const id = idOf(item);
    const place = tree?.placeOf(item);
    const attributes = {
      role: tree ? ("treeitem" as const) : ("option" as const),
      "aria-selected": id === selected,
      "aria-level": place && place.depth + 1,
      "aria-expanded": place?.isOpen,
      onClick: () => onSelect(id),
    };
    const style = { top: `${(first + offset) * rowHeight}px`, height: `${rowHeight}px` };
    return (
      <div
        key={id}
        id={`${prefix}-${first + offset}`}
        class={`row ${id === cursor ? "cursor" : ""}`}
        style={style}
        {...attributes}
      >
        {children(item)}
      </div>
    );
  });
  const attributes = {
    role: tree ? ("tree" as const) : ("listbox" as const),
    "aria-label": label,
    "aria-activedescendant": index >= first && index < first + shown.length ? `${prefix}-${index}` : undefined,
    tabIndex: 0,
    onKeyDown,
    onScroll: () => setTop(scroller.current?.scrollTop ?? 0),
  };
  return (
    <div class="list" ref={scroller} {...attributes}>
      <div style={{ height: `${items.length * rowHeight}px` }}>{rows}</div>
    </div>
  );
}
