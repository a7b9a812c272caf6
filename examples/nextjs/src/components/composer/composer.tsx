import { ArrowUp, Square } from "lucide-react";
import type { MouseEvent } from "react";

import { useDrop } from "@/hooks/use-drop";
import { usePrepare } from "@/hooks/use-prepare";
import { useDraft } from "@/lib/chat/drafts";
import { sendDraft } from "@/lib/chat/turns";
import { useUploads } from "@/lib/chat/uploads";
import { COMPOSER_ID, focusComposer, keyOf } from "@/lib/focus";
import { IconButton } from "../ui/icon-button";
import { AttachButton, Attachments } from "./attachments";
import { MessageInput } from "./message-input";
import { Switches } from "./switches";

interface Props {
  id: string;
  /** Whether the chat's messages are loaded. */
  ready: boolean;
  busy: boolean;
  onStop?: () => void;
}

export function Composer({ id, ready, busy, onStop }: Props) {
  const draft = useDraft(id);
  const uploading = useUploads(id).length > 0;
  const dropping = useDrop(id);
  usePrepare(id, draft, ready, busy);
  const sendable =
    ready && !busy && !uploading && (!!draft.message.trim() || draft.files.length > 0);
  const send = () => sendable && sendDraft(id);

  function onClick({ detail }: MouseEvent) {
    focusComposer();
    // Send turns into Stop under the pointer, where the second half of a double click lands.
    if (detail > 1) return;
    if (busy) onStop?.();
    else send();
  }

  return (
    <div
      className="composer"
      data-dropping={dropping}
      onKeyDown={(event) => keyOf(event) === "Escape" && !event.defaultPrevented && onStop?.()}
    >
      <Attachments slot={id} />
      <MessageInput
        id={COMPOSER_ID}
        aria-label="Message"
        placeholder={dropping ? "Drop files to attach them" : "Message Breeze"}
        slot={id}
        onEnter={send}
      />
      <div className="tools">
        <AttachButton slot={id} />
        <Switches id={id} />
        <IconButton
          icon={busy ? Square : ArrowUp}
          label={busy ? "Stop" : "Send"}
          className={busy ? "send stop" : "send"}
          aria-disabled={busy ? !onStop : !sendable}
          onClick={onClick}
        />
      </div>
    </div>
  );
}
