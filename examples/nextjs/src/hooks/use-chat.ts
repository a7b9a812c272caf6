import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";

import { NEW_CHAT } from "@/lib/chat/address";
import { draftSlots, editSlot, readDraft, setDraft } from "@/lib/chat/drafts";
import { follow, streamed } from "@/lib/chat/follow";
import { messagesQuery, readLine } from "@/lib/chat/messages";
import { isRunning, stopTurn } from "@/lib/chat/turns";
import { isGone, isPassing } from "@/lib/errors";
import { useStore } from "@/lib/store";

/** A conversation's messages, kept current while it is on screen. `id` may be NEW_CHAT. */
export function useChat(id: string) {
  const streamedId = useStore(streamed)?.replyId;
  const {
    data: line,
    error,
    refetch,
  } = useQuery({
    ...messagesQuery(id),
    enabled: id !== NEW_CHAT,
    refetchInterval({ state: { data, error } }) {
      if (isGone(error)) return false;
      if (isRunning(data)) return data!.messages.at(-1)!.id !== streamedId && 1000;
      return isPassing(error) ? 3000 : 30_000;
    },
  });
  // With nothing loaded, the cache forgets a failure during each new try. The screen must not.
  const [failed, setFailed] = useState<{ id: string; error: Error }>();
  if (error && error !== failed?.error) setFailed({ id, error });
  if (failed && line && !error) setFailed(undefined);
  const failure = error ?? (!line && failed?.id === id ? failed.error : null);

  const busy = isRunning(line);
  const last = line?.messages.at(-1);

  const replyId = busy ? last?.id : undefined;
  useEffect(() => {
    if (!replyId) return;
    const resume = () => void follow(id, replyId);
    resume();
    addEventListener("focus", resume);
    return () => removeEventListener("focus", resume);
  }, [id, replyId]);

  // An edit's draft stays until its answer has text, so that an edit that fails is still open.
  const answeredId = last?.content.trim() && last.id;
  useEffect(() => {
    for (const slot of answeredId ? draftSlots(editSlot(id, "")) : []) {
      const { replyId } = readDraft(slot);
      const answer = readLine(id)?.messages.find((message) => replyId && message.id === replyId);
      if (answer?.content.trim()) setDraft(slot);
    }
  }, [id, answeredId]);

  return {
    line,
    busy,
    loadError: !line || isGone(failure) ? failure : null,
    retry: refetch,
    stop: replyId ? () => stopTurn(id, replyId) : undefined,
  };
}
