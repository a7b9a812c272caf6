import type { ComponentProps } from "react";

import { go } from "@/lib/chat/address";

/** A link within the chat page. With a modifier key, the browser opens it as it does any link. */
export function ChatLink({
  onOpen,
  ...link
}: { href: string; onOpen?: () => void } & ComponentProps<"a">) {
  return (
    <a
      {...link}
      onClick={(event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
        event.preventDefault();
        go(link.href);
        onOpen?.();
      }}
    />
  );
}
