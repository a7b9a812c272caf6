import { useEffect, useState } from "react";

import type { Message, Waiting } from "@/lib/types";
import { toolName } from "./tools";

const QUIET_MS = 1000;
const WAITS: Record<string, string> = {
  queued: "Waiting in the queue",
  loading: "Loading the model",
  deciding: "Working out what is needed",
  searching: "Searching the web",
  reading: "Reading the file",
  reconnecting: "Reconnecting",
};

function describe({ status, tool, progress }: Waiting): string {
  if (tool) return `Using ${toolName(tool)}`;
  return (
    (WAITS[status] ?? "Working") + (progress ? `, part ${progress.step} of ${progress.steps}` : "")
  );
}

/** What a streaming reply waits for. The server holds a widget back until it is whole. */
export function Progress({ reply: { content, reasoning = "", waiting } }: { reply: Message }) {
  const size = content.length + reasoning.length;
  const [quietAt, setQuietAt] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setQuietAt(size), QUIET_MS);
    return () => clearTimeout(timer);
  }, [size]);

  if (!waiting && size && quietAt !== size) return null;
  return (
    <p role="status" className="waiting">
      {waiting ? describe(waiting) : size ? "Still writing" : "Working on it"}
    </p>
  );
}
