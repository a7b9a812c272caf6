import type { Message, Waiting } from "./types";

export type ChatEvent =
  | ({ type: "text"; content: string } & Partial<Waiting>)
  | { type: "reasoning"; content: string }
  | ({ type: "done"; finish_reason: string } & Pick<
      Message,
      "model" | "sources" | "tools" | "warnings"
    >)
  | { type: "error"; content: string; message: string; code: string; hint?: string };

export const CONNECTION_LOST = "connection_lost";

export function errorEvent(code: string, message: string, hint?: string): ChatEvent {
  return { type: "error", content: message, message, code, hint };
}

async function* readLines(answer: Response, signals: AbortSignal[]): AsyncGenerator<string> {
  const reader = answer.body!.pipeThrough(new TextDecoderStream()).getReader();
  for (const signal of signals) {
    signal.addEventListener("abort", () => reader.cancel().catch(() => {}));
  }
  let unfinished = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = read.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop()!;
    yield* lines.filter((line) => line.trim());
  }
}

/** Parses NDJSON. The last event is `done` or `error`, however the connection ends. */
export async function* readEvents(
  answer: Response,
  signals: AbortSignal[] = [],
): AsyncGenerator<ChatEvent, void> {
  try {
    for await (const line of readLines(answer, signals)) {
      const event: ChatEvent = JSON.parse(line);
      yield event;
      if (event.type === "done" || event.type === "error") return;
    }
  } catch {
    // A stream that breaks is reported below, like one that ends early.
  }
  yield errorEvent(CONNECTION_LOST, "The connection was lost before the reply ended.");
}

export function applyEvent(reply: Message, event: ChatEvent): Message {
  switch (event.type) {
    case "text":
      return event.content
        ? { ...reply, content: reply.content + event.content, waiting: undefined }
        : { ...reply, waiting: event.status ? (event as Waiting) : reply.waiting };
    case "reasoning":
      return { ...reply, reasoning: (reply.reasoning ?? "") + event.content, waiting: undefined };
    case "done": {
      const { model, sources, tools, warnings } = event;
      const status = event.finish_reason === "stopped" ? "stopped" : "complete";
      return { ...reply, status, model, sources, tools, warnings };
    }
    case "error":
      // A reply that is stopped before its first word ends this way.
      if (event.code === "stopped") return { ...reply, status: "stopped" };
      return { ...reply, status: "failed", error: event };
  }
}
