import { useEffect, useRef, type ComponentProps } from "react";

import { changeDraft, useDraft } from "@/lib/chat/drafts";
import { attach } from "@/lib/chat/uploads";
import { isTouch, keyOf } from "@/lib/focus";

type Props = { slot: string; onEnter: () => void } & ComponentProps<"textarea">;

/** The text of a draft. Enter sends and Shift+Enter breaks the line; on a phone Enter breaks it. */
export function MessageInput({ slot, onEnter, ...rest }: Props) {
  const input = useRef<HTMLTextAreaElement>(null);
  const message = useDraft(slot, (draft) => draft.message);

  useEffect(() => {
    const box = input.current!;
    // An editor that merely scrolls into view must not take the focus from what has it.
    const free =
      document.activeElement === document.body || (rest.id && document.activeElement?.closest("a"));
    if (!free || (rest.id && isTouch())) return;
    box.focus({ preventScroll: true });
    box.setSelectionRange(box.value.length, box.value.length);
  }, [slot, rest.id]);

  return (
    // The wrapper holds an unseen copy of the text, which gives the box its height.
    <div className="message-input" data-text={message.slice(0, 4000)}>
      <textarea
        ref={input}
        rows={1}
        dir="auto"
        value={message}
        onChange={({ target }) => changeDraft(slot, { message: target.value })}
        onKeyDown={(event) => {
          if (keyOf(event) !== "Enter" || event.shiftKey) return;
          if (isTouch() && !event.ctrlKey && !event.metaKey) return;
          event.preventDefault();
          onEnter();
        }}
        onPaste={(event) => {
          const { files, types } = event.clipboardData;
          // Office programs put a picture of the copied text beside the text itself.
          if (!files.length || types.includes("text/rtf")) return;
          event.preventDefault();
          attach(slot, files);
        }}
        {...rest}
      />
    </div>
  );
}
