import { useEffectEvent, useLayoutEffect, useRef, useState } from "react";

const SLACK_PX = 48;
// A screen reader scrolls with none of the events below, so a hold also ends by itself.
const HOLD_MS = 5000;
const USER_INPUT = ["keydown", "pointerdown", "wheel"];

/**
 * The one owner of where a list is scrolled while its height changes: at its end, at a place that
 * it was told to hold, or wherever the user is reading.
 */
export function useScrollPlace(onReading: (top: number) => void) {
  const viewport = useRef<HTMLDivElement>(null);
  const stuck = useRef(true);
  const held = useRef<{ scroll: (box: HTMLElement) => void; until: number }>(undefined);
  const [away, setAway] = useState(false);
  const reading = useEffectEvent(onReading);

  useLayoutEffect(() => {
    const box = viewport.current!;
    let last = { top: 0, height: 0 };
    const note = () => (last = { top: box.scrollTop, height: box.scrollHeight });
    const holding = () => !!held.current && performance.now() < held.current.until;
    function onScroll() {
      const { scrollTop: top, scrollHeight: height } = box;
      // Growth also leaves the end behind, and shrinking moves the top up. Neither lets go.
      const movedUp = last.top - top > Math.max(0, last.height - height) + 1;
      if (height - top - box.clientHeight < SLACK_PX) stuck.current = true;
      else if (movedUp || holding()) stuck.current = false;
      note();
      setAway(!stuck.current);
      if (!stuck.current) reading(top);
    }
    const observer = new ResizeObserver(() => {
      if (holding()) held.current!.scroll(box);
      else if (stuck.current) box.scrollTop = box.scrollHeight;
      note();
    });
    observer.observe(box);
    observer.observe(box.firstElementChild!);
    const listening = new AbortController();
    const { signal } = listening;
    box.addEventListener("scroll", onScroll, { signal });
    for (const type of USER_INPUT)
      addEventListener(type, () => (held.current = undefined), { signal, passive: true });
    return () => {
      observer.disconnect();
      listening.abort();
    };
  }, []);

  const [moves] = useState(() => ({
    toEnd() {
      stuck.current = true;
      held.current = undefined;
      viewport.current?.scrollTo({ top: viewport.current.scrollHeight });
    },
    /** Scrolls now, and again whenever the list measures more of what it draws. */
    hold(scroll: (box: HTMLElement) => void) {
      held.current = { scroll, until: performance.now() + HOLD_MS };
      scroll(viewport.current!);
    },
  }));
  return { viewport, away, ...moves };
}
