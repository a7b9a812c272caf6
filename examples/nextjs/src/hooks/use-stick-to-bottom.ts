import { useEffectEvent, useLayoutEffect, useRef, useState } from "react";

const SLACK_PX = 48;

/** Keeps a growing list scrolled to its end, until the user scrolls up and reads there. */
export function useStickToBottom(onReading: (top: number) => void) {
  const viewport = useRef<HTMLDivElement>(null);
  const stuck = useRef(true);
  const [away, setAway] = useState(false);
  const reading = useEffectEvent(onReading);

  useLayoutEffect(() => {
    const box = viewport.current!;
    let last = { top: 0, height: 0 };
    const note = () => (last = { top: box.scrollTop, height: box.scrollHeight });
    function onScroll() {
      const { scrollTop: top, scrollHeight: height } = box;
      // Growth also leaves the end behind, and shrinking moves the top up. Neither lets go.
      const movedUp = last.top - top > Math.max(0, last.height - height) + 1;
      if (height - top - box.clientHeight < SLACK_PX) stuck.current = true;
      else if (movedUp) stuck.current = false;
      note();
      setAway(!stuck.current);
      if (!stuck.current) reading(top);
    }
    const observer = new ResizeObserver(() => {
      if (stuck.current) box.scrollTop = box.scrollHeight;
      note();
    });
    observer.observe(box);
    observer.observe(box.firstElementChild!);
    box.addEventListener("scroll", onScroll);
    return () => {
      observer.disconnect();
      box.removeEventListener("scroll", onScroll);
    };
  }, []);

  const [moves] = useState(() => ({
    toEnd() {
      stuck.current = true;
      viewport.current?.scrollTo({ top: viewport.current.scrollHeight });
    },
    letGo() {
      stuck.current = false;
    },
  }));
  return { viewport, away, ...moves };
}
