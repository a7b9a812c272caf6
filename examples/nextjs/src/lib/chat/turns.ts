// The one owner of a turn. Its state is the last message in the cache: a streaming reply with no
// id is being sent, and one with an id is running on the server.
import { request, requestJson } from "../api";
import { cache } from "../cache";
import { isGone } from "../errors";
import { notify } from "../toast";
import type { Conversation, Message, Switches, Turn } from "../types";
import { chatPath, go, NEW_CHAT, openChatId } from "./address";
import { refreshConversations } from "./conversations";
import { changeDraft, editSlot, readDraft, setDraft, withUnsent } from "./drafts";
import { follow } from "./follow";
import { inlineImage } from "./images";
import {
  BLANK_REPLY,
  messagesQuery,
  readLine,
  refreshMessages,
  setLine,
  type Line,
} from "./messages";
import { lastSwitches, nextSwitches, timeZone } from "./switches";
import { moveUploads } from "./uploads";

const NOTHING: Line = { messages: [], start: 0 };

export function isRunning(line?: Line): boolean {
  return line?.messages.at(-1)?.status === "streaming";
}

function withTurn(line: Line, turn: Turn, reply: Message): Line {
  const { message, files, fromId } = turn;
  const end = fromId ? line.messages.findIndex(({ id }) => id === fromId) : undefined;
  const question = message === undefined ? [] : [{ role: "user", content: message, files }];
  return { ...line, messages: [...line.messages.slice(0, end), ...question, reply] };
}

/** The last try's key if this is the same turn again, and otherwise a new one. */
function attemptAt(slot: string, turn: Turn) {
  const last = readDraft(slot).attempt;
  const same = JSON.stringify([turn.message, turn.files?.map(({ id }) => id), turn.fromId]);
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const attempt = last?.turn === same ? last : { turn: same, key };
  changeDraft(slot, { attempt });
  return attempt;
}

async function createChat(): Promise<string> {
  const { attempt, instructions } = readDraft(NEW_CHAT);
  const call = { method: "POST", json: { instructions } };
  const chatId = attempt!.chatId ?? (await requestJson<Conversation>("/conversations", call)).id;
  changeDraft(NEW_CHAT, { attempt: { ...attempt!, chatId } });
  return chatId;
}

/** A first message that was not stored leaves no chat behind. */
async function dropEmptyChat() {
  const { attempt } = readDraft(NEW_CHAT);
  if (!attempt?.chatId) return;
  const path = `/conversations/${attempt.chatId}`;
  const stored = await requestJson<Message[]>(`${path}/messages?limit=1`).catch((error) => {
    if (isGone(error)) return [];
    throw error;
  });
  if (stored.length) return refreshConversations();
  changeDraft(NEW_CHAT, { attempt: { ...attempt, chatId: undefined } });
  await request(path, { method: "DELETE" });
}

/** What is being written in the new chat carries on in the one that it has become. */
function becomeChat(id: string) {
  if (openChatId() === NEW_CHAT) {
    setDraft(id, { ...readDraft(NEW_CHAT), instructions: undefined });
    setDraft(NEW_CHAT);
    moveUploads(NEW_CHAT, id);
    go(chatPath(id));
  }
  setLine(NEW_CHAT, NOTHING);
}

async function post(id: string, turn: Turn, switches: Partial<Switches>, key: string) {
  const { message, fromId } = turn;
  const images =
    turn.images && (await Promise.all(turn.images.map((place) => inlineImage(id, fromId!, place))));
  return request(`/chat?conversationId=${id}`, {
    method: "POST",
    headers: { "idempotency-key": key },
    json: {
      message,
      fromId,
      files: turn.files?.map(({ id }) => id),
      images,
      timezone: timeZone(),
      ...switches,
    },
  });
}

/** Shows a turn at once and sends it. If that fails, the text is back where it was written. */
export async function sendTurn(shownId: string, turn: Turn) {
  const before = readLine(shownId) ?? NOTHING;
  if (isRunning(before)) return;
  const { message, files = [], fromId } = turn;
  const isEdit = fromId && message !== undefined;
  const slot = isEdit ? editSlot(shownId, fromId) : shownId;
  const changed = readDraft(shownId).switches;
  const all = nextSwitches(lastSwitches(before), changed);
  const blank = { ...BLANK_REPLY, switches: { ...all, webSearch: all.web_search } };
  const { key } = attemptAt(slot, turn);

  notify(null);
  if (!fromId) changeDraft(slot, { sent: { message: message!, files } });
  void cache.cancelQueries(messagesQuery(shownId), { revert: false });
  setLine(shownId, withTurn(before, turn, blank));
  try {
    const id = shownId === NEW_CHAT ? await createChat() : shownId;
    // An edit or a regeneration has the switches of what it replaces, unless they were changed.
    const answer = await post(id, turn, fromId ? { ...changed } : all, key);
    const replyId = answer.headers.get("x-message-id")!;
    const repeated = before.messages.some((each) => each.id === replyId);
    setLine(id, repeated ? before : withTurn(before, turn, { ...blank, id: replyId }));
    changeDraft(
      slot,
      isEdit ? { attempt: undefined, replyId } : { attempt: undefined, sent: undefined },
    );
    if (readDraft(shownId).switches === changed) changeDraft(shownId, { switches: undefined });
    if (id !== shownId) becomeChat(id);
    void follow(id, replyId, answer);
    void refreshConversations();
  } catch (error) {
    setLine(shownId, before);
    setDraft(slot, withUnsent(readDraft(slot)));
    notify(error as Error);
    await (shownId === NEW_CHAT ? dropEmptyChat().catch(() => {}) : refreshMessages(shownId));
  }
}

/** Sends what is in a chat's composer. */
export function sendDraft(id: string) {
  if (isRunning(readLine(id))) return;
  const { message, files } = readDraft(id);
  changeDraft(id, { message: "", files: [] });
  void sendTurn(id, { message, files });
}

export function stopTurn(id: string, replyId: string) {
  request(`/conversations/${id}/messages/${replyId}/stop`, { method: "POST" }).catch(notify);
}
