import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { MessageSquare, Search } from "lucide-react";
import { useEffect, useRef, useState, type ReactNode } from "react";

import { pagedRoute } from "@/lib/cache";
import { chatPath } from "@/lib/chat/address";
import { findWords, hitsOpened, plainSnippet } from "@/lib/finding";
import { keyOf } from "@/lib/focus";
import { ChatLink } from "../ui/chat-link";
import { Dialog } from "../ui/dialog";
import { LoadError } from "../ui/notice";
import { moveFocus } from "./arrow-keys";

const PAUSE_MS = 150;

interface Hit {
  messageId: string;
  conversationId: string;
  conversationTitle: string;
  snippet: string;
}

interface Results {
  conversations: { id: string; title: string }[];
  messages: Hit[];
}

/** Each chat once, in the order in which it was first found. */
function byChat(pages: Results[]) {
  const chats = new Map<string, { title: string; hits: Hit[] }>();
  const chat = (id: string, title: string) =>
    chats.get(id) ?? chats.set(id, { title, hits: [] }).get(id)!;
  for (const { conversations, messages } of pages) {
    for (const { id, title } of conversations) chat(id, title);
    for (const hit of messages) chat(hit.conversationId, hit.conversationTitle).hits.push(hit);
  }
  return [...chats];
}

function marked(text: string, words: string): ReactNode[] {
  const parts: ReactNode[] = [];
  let done = 0;
  for (const [start, end] of findWords(text, words)) {
    if (start < done) continue;
    parts.push(text.slice(done, start), <mark key={start}>{text.slice(start, end)}</mark>);
    done = end;
  }
  return [...parts, text.slice(done)];
}

export function SearchDialog({ onClose }: { onClose: () => void }) {
  const results = useRef<HTMLDivElement>(null);
  const [typed, setTyped] = useState("");
  const [q, setQ] = useState("");
  const [entered, setEntered] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setQ(typed.trim()), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  const query = useInfiniteQuery({
    ...pagedRoute<Results>(`/conversations/search?${new URLSearchParams({ q, limit: "20" })}`),
    enabled: q !== "",
    placeholderData: q ? keepPreviousData : undefined,
    gcTime: 0,
  });
  const chats = query.data && byChat(query.data.pages.map(({ body }) => body));

  // Enter opens the first hit for what is typed, even if that has yet to arrive.
  const opening = entered && q === typed.trim() && query.isSuccess && !query.isPlaceholderData;
  useEffect(() => {
    if (opening) results.current?.querySelector("a")?.click();
  }, [opening]);

  function onOpen() {
    hitsOpened.set(hitsOpened.get() + 1);
    onClose();
  }
  const pathOf = (id: string, hit?: Hit) =>
    chatPath(id) + (hit ? `?${new URLSearchParams({ message: hit.messageId, q })}` : "");

  return (
    <Dialog title="Search chats" className="search" onClose={onClose}>
      <div onKeyDown={moveFocus}>
        <label>
          <Search />
          <input
            aria-label="Search chats"
            placeholder="Search titles and messages"
            maxLength={500}
            value={typed}
            onChange={({ target }) => {
              setTyped(target.value);
              setEntered(false);
            }}
            onKeyDown={(event) => keyOf(event) === "Enter" && setEntered(true)}
          />
        </label>
        <div className="results" ref={results}>
          {chats?.map(([id, { title, hits }]) => (
            <div key={id} role="group" aria-label={title}>
              <ChatLink href={pathOf(id, hits[0])} onOpen={onOpen}>
                <MessageSquare /> <strong dir="auto">{marked(title, q)}</strong>
              </ChatLink>
              {hits.map((hit) => (
                <ChatLink
                  key={hit.messageId}
                  href={pathOf(id, hit)}
                  className="hit"
                  dir="auto"
                  onOpen={onOpen}
                >
                  {marked(plainSnippet(hit.snippet, q), q)}
                </ChatLink>
              ))}
            </div>
          ))}
          {query.hasNextPage && (
            <button className="button" onClick={() => query.fetchNextPage()}>
              More results
            </button>
          )}
          {chats?.length === 0 && !query.hasNextPage && <p role="status">Nothing matches.</p>}
          <LoadError query={query} />
        </div>
      </div>
    </Dialog>
  );
}
