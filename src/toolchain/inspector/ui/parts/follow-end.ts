import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_PIXELS = 24;

/** Keeps a scrolling element at its end as it grows, until the person scrolls away from there. */
export function useFollowEnd<Scroller extends HTMLElement>(isWanted = true): RefObject<Scroller | null> {
  const scroller = useRef<Scroller>(null);
  const { current } = scroller;
  // Measured while the old content is still there.
  const wasAtEnd = !current || current.scrollHeight - current.scrollTop - current.clientHeight < NEAR_PIXELS;
  useLayoutEffect(() => {
    if (isWanted && wasAtEnd) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  });
  return scroller;
}
