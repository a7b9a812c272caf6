import { useEffect, useEffectEvent } from "react";

import { request } from "@/lib/api";
import { NEW_CHAT } from "@/lib/chat/address";
import type { Draft } from "@/lib/chat/drafts";
import { timeZone } from "@/lib/chat/switches";
import { useSwitches } from "./use-switches";

// Someone who only passes through a chat does not have it read.
const DWELL_MS = 300;
// A draft this long, as after a paste, is read too, and again each time that it grows by as much.
const LONG_DRAFT = 500;

/** Has the model read a chat ahead when it is opened, when typing begins, or a choice changes. */
export function usePrepare(id: string, { message, files }: Draft, ready: boolean, busy: boolean) {
  const { thinking, model } = useSwitches(id);
  const size = Math.ceil(message.length / LONG_DRAFT);
  const prepare = useEffectEvent(() => {
    if (id === NEW_CHAT || !ready || busy) return;
    const json = {
      thinking,
      model: model || undefined,
      files: files.map((file) => file.id),
      timezone: timeZone(),
      message: size > 1 ? message.slice(0, 100_000) : undefined,
    };
    // Only a hint: the turn works without it.
    request(`/conversations/${id}/prepare`, { method: "POST", json }).catch(() => {});
  });
  useEffect(() => {
    const timer = setTimeout(prepare, DWELL_MS);
    return () => clearTimeout(timer);
  }, [id, ready, size, thinking, model, files.length]);
}
