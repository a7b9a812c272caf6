import { Archive, ArchiveRestore, Ellipsis, Pencil, Pin, PinOff, Trash2 } from "lucide-react";
import { useState, type KeyboardEvent } from "react";

import { chatPath } from "@/lib/chat/address";
import { deleteConversation, updateConversation } from "@/lib/chat/conversations";
import { keyOf } from "@/lib/focus";
import { notify } from "@/lib/toast";
import type { Conversation } from "@/lib/types";
import { ChatLink } from "../ui/chat-link";
import { FormDialog } from "../ui/form";
import { IconButton } from "../ui/icon-button";
import { Menu } from "../ui/menu";

interface Props {
  conversation: Conversation;
  isOpen: boolean;
  tabIndex: number;
  onKeyDown: (event: KeyboardEvent) => void;
  /** The row may have moved or gone, and the focus must follow. */
  onChanged: () => void;
}

export function ConversationRow({ conversation, isOpen, tabIndex, onKeyDown, onChanged }: Props) {
  const { id, title, isPinned, isArchived } = conversation;
  const [doing, setDoing] = useState<"rename" | "delete">();
  const update = (change: Partial<Conversation>) =>
    updateConversation(id, change).then(onChanged, notify);

  async function rename(typed: string) {
    // A title that was not saved stays in its box.
    if (typed.trim() && typed !== title) await updateConversation(id, { title: typed.trim() });
    setDoing(undefined);
  }

  if (doing === "rename") {
    return (
      <div className="row">
        <input
          aria-label="Title"
          dir="auto"
          defaultValue={title}
          autoFocus
          onFocus={({ target }) => target.select()}
          onBlur={({ target }) => rename(target.value).catch(notify)}
          onKeyDown={(event) => {
            const key = keyOf(event);
            if (key === "Escape") event.currentTarget.value = title;
            if (key === "Escape" || key === "Enter")
              rename(event.currentTarget.value).then(onChanged, notify);
          }}
        />
      </div>
    );
  }
  return (
    <div className="row">
      <ChatLink
        href={chatPath(id)}
        dir="auto"
        aria-current={isOpen && "page"}
        tabIndex={tabIndex}
        onKeyDown={onKeyDown}
      >
        {title}
      </ChatLink>
      <Menu
        choices={[
          {
            icon: isPinned ? PinOff : Pin,
            label: isPinned ? "Unpin" : "Pin",
            run: () => update({ isPinned: !isPinned }),
          },
          { icon: Pencil, label: "Rename", run: () => setDoing("rename") },
          {
            icon: isArchived ? ArchiveRestore : Archive,
            label: isArchived ? "Unarchive" : "Archive",
            run: () => update({ isArchived: !isArchived }),
          },
          { icon: Trash2, label: "Delete", danger: true, run: () => setDoing("delete") },
        ]}
      >
        <IconButton icon={Ellipsis} label={`Options for ${title}`} tabIndex={tabIndex} />
      </Menu>
      {doing === "delete" && (
        <FormDialog
          title="Delete this chat?"
          submit="Delete"
          danger
          run={() => deleteConversation(id).then(onChanged)}
          onClose={() => setDoing(undefined)}
        >
          <p>“{title}” and its messages will be erased for good.</p>
        </FormDialog>
      )}
    </div>
  );
}
