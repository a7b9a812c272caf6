import { sourceUrl } from "@/lib/markdown/citations";
import type { Source } from "@/lib/types";

function origin({ url = "", fileId, page }: Source): string {
  if (fileId) return page ? `Page ${page}` : "Your file";
  return URL.canParse(url) ? new URL(url).hostname : "Search result";
}

export function Sources({ sources }: { sources: Source[] }) {
  return (
    <ol className="sources" aria-label="Sources">
      {sources.map((source, index) => (
        <li key={index}>
          <a href={sourceUrl(source)} title={source.url} target="_blank" rel="noreferrer">
            <strong dir="auto">{source.title || source.url}</strong>
            <span>
              <b className="citation">{index + 1}</b> {origin(source)}
            </span>
          </a>
        </li>
      ))}
    </ol>
  );
}
