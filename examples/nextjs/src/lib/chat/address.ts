import { usePathname } from "next/navigation";
import { useEffect } from "react";

import { Store, useStore } from "../store";

/** Stands for the id of a conversation that has not been created yet. */
export const NEW_CHAT = "new";

// The router learns of a new address a moment late, and a keystroke could fall in between.
const ahead = new Store<string | undefined>(undefined);

const idIn = (path: string) => /^\/chat\/([^/?]+)/.exec(path)?.[1] ?? NEW_CHAT;

export const chatPath = (id: string) => (id === NEW_CHAT ? "/" : `/chat/${id}`);
export const openChatId = () => idIn(location.pathname);

/** Changes the address with no call to the server, so the page and its composer stay. */
export function go(path: string, how: "pushState" | "replaceState" = "pushState") {
  ahead.set(idIn(path));
  history[path === location.pathname + location.search ? "replaceState" : how](null, "", path);
}

export function useChatId(): string {
  const routed = idIn(usePathname());
  const early = useStore(ahead);
  useEffect(() => {
    const catchUp = () => ahead.set(undefined);
    if (early === routed) catchUp();
    addEventListener("popstate", catchUp);
    return () => removeEventListener("popstate", catchUp);
  }, [early, routed]);
  return early ?? routed;
}
