import { useQuery } from "@tanstack/react-query";
import { Archive, Search, SquarePen } from "lucide-react";
import { useState, type ReactNode } from "react";

import { conversationsQuery } from "@/lib/chat/conversations";
import { focusComposer } from "@/lib/focus";
import { ChatLink } from "../ui/chat-link";
import { Logo } from "../ui/logo";
import { LoadError } from "../ui/notice";
import { ConversationList } from "./conversation-list";

interface Props {
  openId: string;
  onSearch: () => void;
  children: ReactNode;
}

export function Sidebar({ openId, onSearch, children }: Props) {
  const query = useQuery(conversationsQuery);
  const { data = [] } = query;
  const [wanted, setWanted] = useState(false);
  const archived = data.filter(({ isArchived }) => isArchived);
  const inArchive = wanted && archived.length > 0;
  if (wanted && !inArchive) setWanted(false);
  const current = (pinned: boolean) =>
    data.filter((each) => !each.isArchived && each.isPinned === pinned);

  return (
    <aside className="sidebar">
      <div className="brand">
        <Logo /> Breeze
      </div>
      <ChatLink href="/" className="side-action" onOpen={focusComposer}>
        <SquarePen /> New chat
      </ChatLink>
      <button className="side-action" onClick={onSearch} aria-keyshortcuts="Control+K Meta+K">
        <Search /> Search chats <kbd aria-hidden>Ctrl K</kbd>
      </button>
      {archived.length > 0 && (
        <button className="side-action" aria-pressed={inArchive} onClick={() => setWanted(!wanted)}>
          <Archive /> Archived
        </button>
      )}
      {!query.data && <LoadError query={query} />}
      {query.data?.length === 0 && <p>Your chats will appear here.</p>}
      <ConversationList
        openId={openId}
        groups={
          inArchive ? { Archived: archived } : { Pinned: current(true), Recent: current(false) }
        }
      />
      {children}
    </aside>
  );
}
