"use client";

import { QueryClientProvider } from "@tanstack/react-query";
import { useEffect } from "react";

import { userQuery, useUser } from "@/hooks/use-user";
import { cache } from "@/lib/cache";
import { loadDrafts } from "@/lib/chat/drafts";
import { beginSession, owner } from "@/lib/session";
import { useStore } from "@/lib/store";
import { hearTabs } from "@/lib/tabs";
import type { User } from "@/lib/types";
import { Shell } from "./shell";
import { SeesHints } from "./ui/notice";
import { Toast } from "./ui/toast";

/** Draws nothing on the server, nor once its user has left. */
export function App({ user, apiUrl }: { user: User; apiUrl: string }) {
  useEffect(() => {
    cache.setQueryData(userQuery.queryKey, user);
    const stops = [
      beginSession(user.id),
      loadDrafts(),
      hearTabs(({ type }) => {
        // A hidden tab reads everything again when it is shown.
        if (type === "changed" && !document.hidden)
          void cache.invalidateQueries({ queryKey: ["conversations"] });
      }),
    ];
    return () => stops.forEach((stop) => stop());
  }, [user]);

  if (useStore(owner) !== user.id) return <title>Breeze</title>;
  return (
    <QueryClientProvider client={cache}>
      <Screen apiUrl={apiUrl} />
    </QueryClientProvider>
  );
}

function Screen({ apiUrl }: { apiUrl: string }) {
  return (
    <SeesHints value={useUser().role === "admin"}>
      <Shell apiUrl={apiUrl} />
      <Toast />
    </SeesHints>
  );
}
