import { useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";

import { useChatId } from "@/lib/chat/address";
import { COMPOSER_ID } from "@/lib/focus";
import { Chat } from "./chat/chat";
import { Account } from "./sidebar/account";
import { SearchDialog } from "./sidebar/search-dialog";
import { Sidebar } from "./sidebar/sidebar";
import { TopBar } from "./topbar/topbar";

export function Shell({ apiUrl }: { apiUrl: string }) {
  const id = useChatId();
  const shell = useRef<HTMLDivElement>(null);
  const [drawer, setDrawer] = useState(false);
  const [searching, setSearching] = useState(false);

  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      setSearching(true);
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);

  function slide(open: boolean) {
    if (open === drawer) return;
    flushSync(() => setDrawer(open));
    shell.current!.querySelector<HTMLElement>(open ? ".side-action" : ".drawer-button")!.focus();
  }

  return (
    <div
      ref={shell}
      className="shell"
      data-drawer={drawer}
      onClick={({ target }) => (target as Element).closest("a, .scrim") && slide(false)}
      onKeyDown={({ key, target }) =>
        key === "Escape" && (target as Element).matches(".sidebar :is(a, button)") && slide(false)
      }
    >
      <a href={`#${COMPOSER_ID}`} className="skip button">
        Skip to the message box
      </a>
      <Sidebar openId={id} onSearch={() => setSearching(true)}>
        <Account apiUrl={apiUrl} />
      </Sidebar>
      <div className="scrim" />
      <main tabIndex={-1}>
        <TopBar id={id} onDrawer={() => slide(true)} />
        <Chat id={id} />
      </main>
      {searching && <SearchDialog onClose={() => setSearching(false)} />}
    </div>
  );
}
