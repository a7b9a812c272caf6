import { queryOptions } from "@tanstack/react-query";

import { request, requestPage, type Paged } from "../api";
import { cache } from "../cache";
import { tellTabs } from "../tabs";
import type { Message } from "../types";

const PAGE = 40;
export const BLANK_REPLY: Message = { role: "assistant", content: "", status: "streaming" };

/** The end of a conversation, as far back as it has been loaded. */
export interface Line {
  messages: Message[];
  /** The place of the first message. It falls as older ones are loaded, so places never change. */
  start: number;
  /** The path of the page before. */
  older?: string;
}

const keyOf = (id: string) => ["conversations", id, "messages"];
const pagePath = (id: string, limit: number) =>
  `/conversations/${id}/messages?from=end&images=count&limit=${limit}`;

export const readLine = (id: string) => cache.getQueryData<Line>(keyOf(id));
export const setLine = (id: string, line: Line) => cache.setQueryData(keyOf(id), line);

export function changeMessages(id: string, change: (messages: Message[]) => Message[]) {
  const line = readLine(id);
  if (line) setLine(id, { ...line, messages: change(line.messages) });
}

/** Puts the newest page on what is loaded. A message's id fixes all that comes before it. */
function joined(line: Line | undefined, { body, next }: Paged<Message[]>): Line {
  if (!line) return { messages: body, start: 0, older: next };
  const at = line.messages.findIndex(({ id }) => id && id === body[0]?.id);
  if (at >= 0) return { ...line, messages: [...line.messages.slice(0, at), ...body] };
  const before = body.findIndex(({ id }) => id === line.messages[0]?.id);
  return { messages: body, start: line.start - Math.max(before, 0), older: next };
}

/** What the server has, but for a turn that this tab knows more of. */
function merged(line: Line | undefined, page: Paged<Message[]>): Line {
  const mine = line?.messages.at(-1);
  const last = page.body.at(-1);
  const running = mine?.status === "streaming" ? mine : undefined;
  if (running && !running.id) return line!;
  if (last?.pendingReplyId) {
    if (running?.id === last.pendingReplyId) return line!;
    return joined(line, {
      ...page,
      body: [...page.body, { ...BLANK_REPLY, id: last.pendingReplyId }],
    });
  }
  const same = running && last?.status === "streaming" && last.id === running.id;
  if (!same || length(last) > length(running)) return joined(line, page);
  return joined(line, { ...page, body: page.body.with(-1, { ...last, ...running }) });
}

export function length({ content, reasoning = "" }: Message): number {
  return content.length + reasoning.length;
}

export function messagesQuery(id: string) {
  return queryOptions({
    queryKey: keyOf(id),
    async queryFn({ signal }) {
      const page = await requestPage<Message[]>(pagePath(id, PAGE), { signal });
      return merged(readLine(id), page);
    },
  });
}

export async function refreshMessages(id: string) {
  await cache.cancelQueries({ queryKey: keyOf(id) });
  await cache.invalidateQueries({ queryKey: keyOf(id), refetchType: "all" });
}

export async function loadOlder(id: string, limit = PAGE) {
  const older = readLine(id)?.older;
  if (!older) return;
  const { body, next } = await requestPage<Message[]>(
    older.replace(/\blimit=\d+/, `limit=${limit}`),
  );
  const line = readLine(id);
  if (line?.older !== older) return;
  setLine(id, {
    messages: [...body, ...line.messages],
    start: line.start - body.length,
    older: next,
  });
}

/** Loads back to a message, or to the start if it is not on the shown line. */
export async function loadBackTo(id: string, messageId: string) {
  while (readLine(id)?.older && !readLine(id)!.messages.some((each) => each.id === messageId)) {
    await loadOlder(id, 500);
  }
}

/** Shows another version in the place of `shownId`, and leaves all before it where it is. */
export async function showVersion(id: string, shownId: string, versionId: string) {
  const path = `/conversations/${id}/messages/${versionId}/show?images=count`;
  const shown: Message[] = await (await request(path, { method: "POST" })).json();
  await cache.cancelQueries({ queryKey: keyOf(id) });
  changeMessages(id, (messages) => [
    ...messages.slice(
      0,
      messages.findIndex((each) => each.id === shownId),
    ),
    ...shown.slice(shown.findIndex((each) => each.id === versionId)),
  ]);
  tellTabs({ type: "changed" });
}
