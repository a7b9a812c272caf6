import { useEffect } from "react";

import { useChat } from "@/hooks/use-chat";
import { NEW_CHAT } from "@/lib/chat/address";
import { refreshConversations } from "@/lib/chat/conversations";
import { sendTurn } from "@/lib/chat/turns";
import { isGone } from "@/lib/errors";
import { Composer } from "../composer/composer";
import { ChatLink } from "../ui/chat-link";
import { Thread } from "./thread";
import { Welcome } from "./welcome";

export function Chat({ id }: { id: string }) {
  const { line, loadError, retry, busy, stop } = useChat(id);
  const gone = isGone(loadError);
  useEffect(() => {
    if (gone) void refreshConversations();
  }, [gone]);

  function body() {
    if (loadError) {
      return (
        <div className="welcome">
          <h2>This chat cannot be opened</h2>
          <p role="alert">{loadError.message}</p>
          {gone ? (
            <ChatLink href="/" className="button">
              Start a new chat
            </ChatLink>
          ) : (
            <button className="button" onClick={() => retry()}>
              Try again
            </button>
          )}
        </div>
      );
    }
    if (line?.messages.length) return <Thread key={id} id={id} line={line} busy={busy} />;
    if (!line && id !== NEW_CHAT) return <div className="thread" />;
    return <Welcome onPick={(message) => sendTurn(id, { message })} />;
  }

  // One composer serves every chat, so that typing carries on when a new chat gets its id.
  const ready = !loadError && (!!line || id === NEW_CHAT);
  return (
    <>
      {body()}
      <Composer id={id} ready={ready} busy={busy} onStop={stop} />
    </>
  );
}
