import { useQuery } from "@tanstack/react-query";

import { HABITS, useDraft } from "@/lib/chat/drafts";
import { messagesQuery } from "@/lib/chat/messages";
import { lastSwitches, nextSwitches } from "@/lib/chat/switches";
import type { Switches } from "@/lib/types";

/** The switches with which a chat's next question will be sent. */
export function useSwitches(id: string): Switches {
  const last = useQuery({ ...messagesQuery(id), enabled: false, select: lastSwitches }).data;
  const habits = useDraft(HABITS).switches;
  return nextSwitches(
    last ?? habits,
    useDraft(id, ({ switches }) => switches),
  );
}
