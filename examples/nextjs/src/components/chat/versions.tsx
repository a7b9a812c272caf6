import { ChevronLeft, ChevronRight } from "lucide-react";

import { showVersion } from "@/lib/chat/messages";
import { notify } from "@/lib/toast";
import type { Message } from "@/lib/types";
import { IconButton } from "../ui/icon-button";

export interface MessageProps {
  chatId: string;
  message: Message;
  /** Whether a turn is running in the chat. */
  busy: boolean;
}

export function Versions({ chatId, message: { id, versions }, busy }: MessageProps) {
  if (!id || !versions || versions.length < 2) return null;
  const place = versions.indexOf(id);
  // Not `disabled`, which would drop the focus on reaching the first or the last.
  function stepTo(other?: string) {
    const able = !!other && !busy;
    return {
      "aria-disabled": !able,
      onClick: () => able && showVersion(chatId, id!, other).catch(notify),
    };
  }
  return (
    <div className="versions" role="group" aria-label="Versions">
      <IconButton icon={ChevronLeft} label="Previous version" {...stepTo(versions[place - 1])} />
      {place + 1}/{versions.length}
      <IconButton icon={ChevronRight} label="Next version" {...stepTo(versions[place + 1])} />
    </div>
  );
}
