import { useEffect, useState } from "react";

import { loadBackTo } from "@/lib/chat/messages";
import { hitsOpened, markWords } from "@/lib/finding";
import { useStore } from "@/lib/store";
import { notify } from "@/lib/toast";
import type { Message } from "@/lib/types";

interface Hit {
  messageId: string;
  words: string;
}

function inAddress(): Hit | undefined {
  const query = new URLSearchParams(location.search);
  const messageId = query.get("message");
  return messageId ? { messageId, words: query.get("q") ?? "" } : undefined;
}

/** Marks the hit's words, and puts the first a third of the way down. */
function land(thread: HTMLElement, { messageId, words }: Hit) {
  const article = document.getElementById(messageId);
  if (!article) return;
  const box = thread.getBoundingClientRect();
  const { top } = (markWords(article, words) ?? article).getBoundingClientRect();
  thread.scrollBy(0, top - box.top - box.height / 3);
}

/** Scrolls to the search hit that the address names. Gives the places that must stay drawn for it. */
export function useLanding(
  id: string,
  messages: Message[],
  hold: (scroll: (thread: HTMLElement) => void) => void,
): number[] {
  const opened = useStore(hitsOpened);
  const [hit, setHit] = useState<Hit>();
  const index = hit ? messages.findIndex((message) => message.id === hit.messageId) : -1;
  const loaded = index < 0 ? undefined : hit;

  useEffect(() => {
    let wanted = inAddress();
    if (wanted) loadBackTo(id, wanted.messageId).then(() => wanted && setHit(wanted), notify);
    return () => (wanted = undefined);
  }, [id, opened]);

  useEffect(() => {
    if (!loaded) return;
    hold((thread) => land(thread, loaded));
    return () => void CSS.highlights?.delete("found");
  }, [loaded, hold]);

  return loaded ? [index] : [];
}
