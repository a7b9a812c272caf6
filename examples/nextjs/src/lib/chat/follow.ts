// A browser has six connections to a host, for all its tabs. So a tab streams one reply, and only
// the three newest streams stay open. A running reply that has none is polled.
import { pause, request } from "../api";
import { isPassing } from "../errors";
import { applyEvent, CONNECTION_LOST, readEvents } from "../events";
import { Store } from "../store";
import { hearTabs, tellTabs } from "../tabs";
import { notify } from "../toast";
import type { Message } from "../types";
import { watchTitle } from "./conversations";
import { BLANK_REPLY, changeMessages, length, readLine, refreshMessages } from "./messages";

const STREAMS = 3;
// The server sends something at least every 10 s.
const SILENCE_MS = 30_000;

interface Stream {
  replyId: string;
  controller: AbortController;
}

export const streamed = new Store<Stream | undefined>(undefined);

function write(id: string, replyId: string, change: (reply: Message) => Partial<Message>) {
  changeMessages(id, (all) =>
    all.at(-1)?.id === replyId ? all.with(-1, { ...all.at(-1)!, ...change(all.at(-1)!) }) : all,
  );
}

/** The reply once it has ended, or nothing if the connection broke. */
async function read(id: string, replyId: string, answer: Response, closed: AbortSignal) {
  const silent = new AbortController();
  let timer = setTimeout(() => silent.abort(), SILENCE_MS);
  // Every stream starts from the reply's first character.
  let reply: Message = { ...BLANK_REPLY, waiting: undefined };
  for await (const event of readEvents(answer, [closed, silent.signal])) {
    clearTimeout(timer);
    if (event.type === "error" && event.code === CONNECTION_LOST) return;
    const hadText = reply.content.trim();
    reply = applyEvent(reply, event);
    write(id, replyId, (shown) =>
      length(reply) >= length(shown) ? reply : { status: reply.status },
    );
    if (reply.status !== "streaming") return reply;
    // The first text is what makes a new version the shown one.
    if (!hadText && reply.content.trim()) void refreshMessages(id);
    timer = setTimeout(() => silent.abort(), SILENCE_MS);
  }
}

/** The server goes on without us, so this tries for as long as the failure may pass. */
async function readToEnd(id: string, replyId: string, signal: AbortSignal, opened?: Response) {
  let reply = opened && (await read(id, replyId, opened, signal));
  for (let tries = 0; !reply && !signal.aborted; tries++) {
    if (tries) {
      write(id, replyId, () => ({ waiting: { status: "reconnecting" } }));
      await pause(Math.min(tries * 500, 3000));
    }
    try {
      const answer = await request(`/conversations/${id}/messages/${replyId}/stream`, { signal });
      reply = await read(id, replyId, answer, signal);
    } catch (error) {
      if (!isPassing(error)) return;
    }
  }
  return reply;
}

/** Writes a reply into the cache as it grows. `opened` is the answer to the turn's own request. */
export async function follow(id: string, replyId: string, opened?: Response) {
  if (!opened && streamed.get()?.replyId === replyId) return;
  const controller = new AbortController();
  streamed.get()?.controller.abort();
  streamed.set({ replyId, controller });
  tellTabs({ type: "stream" });
  let newer = 0;
  const stopHearing = hearTabs(({ type }) => {
    if (type === "stream" && ++newer === STREAMS) controller.abort();
  });

  const reply = await readToEnd(id, replyId, controller.signal, opened);
  stopHearing();
  if (streamed.get()?.controller === controller) streamed.set(undefined);
  void watchTitle(id);
  if (controller.signal.aborted) return write(id, replyId, () => ({ waiting: undefined }));

  // An edit or a regeneration that ended with no text leaves the old line shown.
  await refreshMessages(id);
  tellTabs({ type: "changed" });
  const line = readLine(id);
  if (reply?.error && line?.messages.every((message) => message.id !== replyId))
    notify(reply.error);
}
