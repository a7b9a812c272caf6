import { pause, request, requestJson } from "../api";
import { cache, route } from "../cache";
import { tellTabs } from "../tabs";
import type { Conversation } from "../types";
import { go, openChatId } from "./address";
import { forgetDrafts } from "./drafts";

const UNTITLED = "New Chat";
const TITLE_DELAYS_MS = [0, 250, 500, 1000, 2000, 2000, 4000, 4000, 8000, 16_000, 30_000, 60_000];

export const conversationsQuery = route<Conversation[]>("/conversations");
export const conversationQuery = (id: string) => route<Conversation>(`/conversations/${id}`);

/** Reads the list again, here and in the other tabs. */
export async function refreshConversations() {
  tellTabs({ type: "changed" });
  await cache.invalidateQueries(conversationsQuery);
}

export async function updateConversation(id: string, json: Partial<Conversation>) {
  const changed = await requestJson<Conversation>(`/conversations/${id}`, {
    method: "PATCH",
    json,
  });
  cache.setQueryData(conversationQuery(id).queryKey, changed);
  await refreshConversations();
}

export async function deleteConversation(id: string) {
  await request(`/conversations/${id}`, { method: "DELETE" });
  if (openChatId() === id) go("/", "replaceState");
  forgetDrafts(id);
  cache.removeQueries({ queryKey: ["conversations", id] });
  await refreshConversations();
}

/** The server stores a conversation's title shortly after its first reply. */
export async function watchTitle(id: string) {
  for (const delay of TITLE_DELAYS_MS) {
    await pause(delay);
    const found = await cache.fetchQuery(conversationQuery(id)).catch(() => null);
    if (found?.title === UNTITLED) continue;
    const listed = cache.getQueryData(conversationsQuery.queryKey)?.find((each) => each.id === id);
    if (found && listed?.title !== found.title) await refreshConversations();
    return;
  }
}
