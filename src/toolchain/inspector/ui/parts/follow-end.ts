import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_PIXELS = 24;

/** Keeps a scrolling element at its end as it grows, until the person scrolls away from there. */
export function useFollowEnd<Scroller extends HTMLElement>(isWanted = true): RefObject<Scroller | null> {
  const scroller = useRef<Scroller>(null);
  const state = useRef({ isFollowing: true, top: 0 }).current;
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || !isWanted) return;
    const notePlace = (): void => {
      const { scrollTop, scrollHeight, clientHeight } = element;
      if (scrollHeight - scrollTop - clientHeight < NEAR_PIXELS) state.isFollowing = true;
      else if (scrollTop < state.top) state.isFollowing = false;
      state.top = scrollTop;
    };
    const follow = (): void => {
      notePlace();
      if (state.isFollowing) element.scrollTop = element.scrollHeight;
      state.top = element.scrollTop;
    };
    follow();
    // The element's end moves with no render when an image arrives, or a question takes some of its room.
    const resizes = new ResizeObserver(follow);
    const stop = new AbortController();
    resizes.observe(element);
    element.addEventListener("load", follow, { capture: true, signal: stop.signal });
    element.addEventListener("scroll", notePlace, { signal: stop.signal });
    return () => {
      resizes.disconnect();
      stop.abort();
    };
  });
  return scroller;
}
