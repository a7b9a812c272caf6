import { Brain, ChevronRight } from "lucide-react";

import { Markdown } from "../markdown/markdown";

/** Open while the model thinks, and folded once it answers. */
export function Reasoning({ text, live }: { text: string; live: boolean }) {
  return (
    <details className="folded" open={live}>
      <summary>
        <Brain /> {live ? "Thinking" : "Reasoning"} <ChevronRight />
      </summary>
      <Markdown text={text} />
    </details>
  );
}
