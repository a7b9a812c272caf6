import { createContext, use, type ReactNode } from "react";

import { CITATION, cited, sourceName, sourceUrl } from "@/lib/markdown/citations";
import type { Source } from "@/lib/types";

export const NO_SOURCES: Source[] = [];
export const ReplySources = createContext(NO_SOURCES);

export function Citation({ number }: { number: number }) {
  const source = use(ReplySources)[number - 1];
  if (!source) return null;
  return (
    <a
      className="citation"
      href={sourceUrl(source)}
      title={sourceName(source)}
      aria-label={`Source ${number}`}
      target="_blank"
      rel="noreferrer"
    >
      {number}
    </a>
  );
}

/** Plain text from a widget, with its citations as links. */
export function Cited({ text }: { text: string }) {
  const sources = use(ReplySources);
  const parts: ReactNode[] = [];
  let done = 0;
  for (const { 0: all, 1: list, index } of text.matchAll(CITATION)) {
    const numbers = cited(list!, text, index, sources);
    if (!numbers.length) continue;
    parts.push(text.slice(done, index));
    parts.push(numbers.map((number, place) => <Citation key={place} number={number} />));
    done = index + all.length;
  }
  return [...parts, text.slice(done)];
}
