import { useEffect, useEffectEvent, type RefObject } from "react";
import type { VirtualizerHandle } from "virtua";

import { loadBackTo } from "@/lib/chat/messages";
import { hitsOpened, markWords, type Target } from "@/lib/finding";
import { useStore } from "@/lib/store";
import { notify } from "@/lib/toast";
import type { Message } from "@/lib/types";

// The list measures what it draws, so a place is right only after a few frames.
const SETTLING_FRAMES = 20;

function inAddress(): Target | undefined {
  const query = new URLSearchParams(location.search);
  const messageId = query.get("message");
  return messageId ? { messageId, words: query.get("q") ?? "" } : undefined;
}

/** Scrolls to the search hit that the address names, and marks its words. */
export function useLanding(
  id: string,
  messages: Message[],
  list: RefObject<VirtualizerHandle | null>,
  viewport: RefObject<HTMLElement | null>,
  letGo: () => void,
) {
  const opened = useStore(hitsOpened);

  /** Whether the message is drawn. */
  const approach = useEffectEvent(({ messageId, words }: Target): boolean => {
    const index = messages.findIndex((message) => message.id === messageId);
    if (index < 0) return true;
    letGo();
    const thread = viewport.current!;
    const article = document.getElementById(messageId);
    if (!article) {
      thread.scrollTo(0, list.current!.getItemOffset(index));
      return false;
    }
    const box = thread.getBoundingClientRect();
    const { top } = (markWords(article, words) ?? article).getBoundingClientRect();
    thread.scrollBy(0, top - box.top - box.height / 3);
    return true;
  });

  useEffect(() => {
    const wanted = inAddress();
    if (!wanted) return;
    let left = SETTLING_FRAMES;
    function step() {
      if (left <= 0) return;
      left -= approach(wanted!) ? 1 : 0.1;
      requestAnimationFrame(step);
    }
    function begin() {
      // The user's own scrolling wins.
      for (const type of ["pointerdown", "wheel"])
        addEventListener(type, () => (left = 0), { once: true });
      step();
    }
    loadBackTo(id, wanted.messageId).then(begin, notify);
    return () => {
      left = 0;
      CSS.highlights?.delete("found");
    };
  }, [id, opened]);
}
