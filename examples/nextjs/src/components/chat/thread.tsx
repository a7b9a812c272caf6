import { useMutation } from "@tanstack/react-query";
import { ArrowDown } from "lucide-react";
import { useEffect, useState } from "react";
import { Virtualizer } from "virtua";

import { useLanding } from "@/hooks/use-landing";
import { useScrollPlace } from "@/hooks/use-scroll-place";
import { loadOlder, type Line } from "@/lib/chat/messages";
import { focusComposer } from "@/lib/focus";
import { notify } from "@/lib/toast";
import { IconButton } from "../ui/icon-button";
import { Question } from "./question";
import { Reply } from "./reply";

// As in chat.css.
const HEADER_PX = 44;
const NEAR_PX = 1200;

export function Thread({ id, line, busy }: { id: string; line: Line; busy: boolean }) {
  const { messages, start } = line;
  const older = useMutation({ mutationFn: () => loadOlder(id), onError: (error) => notify(error) });
  const { viewport, away, toEnd, hold } = useScrollPlace((top) => {
    if (top < NEAR_PX && line.older && !older.isPending && !older.isError) older.mutate();
  });
  const landed = useLanding(id, messages, hold);

  const sending = busy && !messages.at(-1)!.id;
  useEffect(() => {
    if (sending) toEnd();
  }, [sending, toEnd]);

  // The list must be told whether it grew at its start, to keep its place.
  const [seen, setSeen] = useState({ start, count: messages.length, shift: false });
  if (seen.count !== messages.length || seen.start !== start) {
    setSeen({ start, count: messages.length, shift: seen.start !== start });
  }

  return (
    <div className="thread" ref={viewport}>
      <div role="log" aria-label="Messages" aria-busy={busy} aria-live={away ? "off" : "polite"}>
        <header>
          {line.older && <button onClick={() => older.mutate()}>Earlier messages</button>}
        </header>
        <Virtualizer
          scrollRef={viewport}
          data={messages}
          keepMounted={landed}
          shift={seen.shift}
          startMargin={HEADER_PX}
          bufferSize={NEAR_PX}
        >
          {(message, index) => {
            // Keyed by place, since a message gets its id only after it is shown.
            const key = start + index;
            if (message.role === "user")
              return <Question key={key} chatId={id} message={message} busy={busy} />;
            if (message.role !== "assistant") return <div key={key} />;
            return <Reply key={key} chatId={id} message={message} busy={busy} />;
          }}
        </Virtualizer>
      </div>
      {away && (
        <IconButton
          icon={ArrowDown}
          label="Go to the end"
          className="to-end"
          onClick={() => {
            toEnd();
            focusComposer();
          }}
        />
      )}
    </div>
  );
}
