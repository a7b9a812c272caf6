import { useQuery } from "@tanstack/react-query";
import { Menu, NotebookPen } from "lucide-react";
import { useState } from "react";

import { NEW_CHAT } from "@/lib/chat/address";
import {
  conversationQuery,
  conversationsQuery,
  updateConversation,
} from "@/lib/chat/conversations";
import { changeDraft, useDraft } from "@/lib/chat/drafts";
import { FormDialog, Instructions } from "../ui/form";
import { IconButton } from "../ui/icon-button";
import { Health } from "./health";
import { ModelPicker } from "./model-picker";
import { ThemeToggle } from "./theme-toggle";

export function TopBar({ id, onDrawer }: { id: string; onDrawer: () => void }) {
  const [instructing, setInstructing] = useState(false);
  const isNew = id === NEW_CHAT;
  const listed = useQuery(conversationsQuery).data?.find((each) => each.id === id);
  const { data } = useQuery({ ...conversationQuery(id), enabled: !isNew });
  const drafted = useDraft(NEW_CHAT, ({ instructions }) => instructions);
  const instructions = isNew ? drafted : data?.instructions;
  const title = listed?.title ?? data?.title ?? (isNew ? "New chat" : "Chat");

  return (
    <header className="topbar">
      <title>{`${title} · Breeze`}</title>
      <IconButton icon={Menu} label="Conversations" className="drawer-button" onClick={onDrawer} />
      <h1 dir="auto">{title}</h1>
      <ModelPicker id={id} />
      <IconButton
        icon={NotebookPen}
        label="Instructions for this chat"
        data-on={!!instructions}
        disabled={!isNew && !data}
        onClick={() => setInstructing(true)}
      />
      <ThemeToggle />
      <Health />
      {instructing && (
        <FormDialog
          title="Instructions for this chat"
          submit="Save"
          run={({ instructions }) =>
            isNew ? changeDraft(id, { instructions }) : updateConversation(id, { instructions })
          }
          onClose={() => setInstructing(false)}
        >
          <Instructions
            label="The model reads these before every answer here."
            defaultValue={instructions}
          />
        </FormDialog>
      )}
    </header>
  );
}
