import { ChevronRight, Wrench } from "lucide-react";

import type { ToolUse } from "@/lib/types";

/** `tickets__find_open` reads as "tickets: find open". */
export function toolName(name: string): string {
  return name.replace("__", ": ").replaceAll("_", " ");
}

export function Tools({ tools }: { tools: ToolUse[] }) {
  const failed = tools.filter(({ ok }) => !ok).length;
  return (
    <details className="folded">
      <summary>
        <Wrench /> Used {tools.length === 1 ? toolName(tools[0]!.name) : `${tools.length} tools`}
        {failed > 0 && ` (${failed} failed)`} <ChevronRight />
      </summary>
      <ol>
        {tools.map((tool, index) => (
          <li key={index}>
            <strong>{toolName(tool.name)}</strong> {!tool.ok && "failed"}
            <code>{JSON.stringify(tool.arguments)}</code>
          </li>
        ))}
      </ol>
    </details>
  );
}
