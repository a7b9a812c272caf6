import { useEffect, useEffectEvent, useRef, useState, type KeyboardEvent } from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";

import { focusComposer } from "@/lib/focus";
import type { Conversation } from "@/lib/types";
import { ConversationRow } from "./conversation-row";

interface Props {
  openId: string;
  groups: Record<string, Conversation[]>;
}

/** Draws only the rows in view. Tab stops at one row, and the arrow keys move among them. */
export function ConversationList({ openId, groups }: Props) {
  const nav = useRef<HTMLElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const rows = Object.entries(groups).flatMap(([label, chats]) =>
    chats.length ? [label, ...chats] : [],
  );
  const chats = Object.values(groups).flat();
  const rowOf = (id?: string) => rows.findIndex((row) => typeof row !== "string" && row.id === id);

  // `place` is where the chat was, so that its neighbour takes over if it leaves the list.
  const [focus, setFocus] = useState<{ id: string; place: number }>();
  const focused =
    focus && (chats.find(({ id }) => id === focus.id) ?? chats[focus.place] ?? chats.at(-1));
  const stopId = focused?.id ?? (rowOf(openId) < 0 ? chats[0]?.id : openId);

  const reveal = useEffectEvent((id?: string) => {
    if (rowOf(id) >= 0) list.current?.scrollToIndex(rowOf(id), { align: "nearest" });
  });
  const listed = rowOf(openId) >= 0;
  useEffect(() => reveal(openId), [openId, listed]);

  const takeFocus = useEffectEvent(() => {
    if (!focused) return focusComposer();
    reveal(focused.id);
    nav.current!.querySelector<HTMLElement>("a[tabindex='0']")?.focus({ preventScroll: true });
  });
  useEffect(() => {
    if (!focus) return;
    // A row that was out of view is drawn a frame later.
    const frame = requestAnimationFrame(() => requestAnimationFrame(takeFocus));
    return () => cancelAnimationFrame(frame);
  }, [focus]);

  function onKeyDown(event: KeyboardEvent, at: number) {
    const to = {
      ArrowDown: at + 1,
      ArrowUp: at - 1,
      PageDown: at + 10,
      PageUp: at - 10,
      Home: 0,
      End: chats.length,
    }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const place = Math.max(0, Math.min(to, chats.length - 1));
    setFocus({ id: chats[place]!.id, place });
  }

  return (
    <nav ref={nav} aria-label="Conversations">
      <Virtualizer ref={list} data={rows} keepMounted={stopId ? [rowOf(stopId)] : []}>
        {(row) => {
          if (typeof row === "string") return <h2 key={row}>{row}</h2>;
          const place = chats.indexOf(row);
          return (
            <ConversationRow
              key={row.id}
              conversation={row}
              isOpen={row.id === openId}
              tabIndex={row.id === stopId ? 0 : -1}
              onKeyDown={(event) => onKeyDown(event, place)}
              onChanged={() => setFocus({ id: row.id, place })}
            />
          );
        }}
      </Virtualizer>
    </nav>
  );
}
