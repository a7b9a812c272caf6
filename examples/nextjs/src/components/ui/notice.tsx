import { CircleAlert, TriangleAlert } from "lucide-react";
import { createContext, use } from "react";

import type { Problem } from "@/lib/types";

/** Whether the user is one who can act on advice for an operator. */
export const SeesHints = createContext(false);

interface Props {
  problem: Problem;
  danger?: boolean;
  onRetry?: () => unknown;
}

/** A sentence from the server, which puts commands in backticks. */
export function Notice({ problem: { message, hint }, danger, onRetry }: Props) {
  const parts = (use(SeesHints) && hint ? `${message} ${hint}` : message).split(/`([^`]+)`/);
  return (
    <p role={danger ? "alert" : "note"} className={danger ? "notice danger" : "notice"}>
      {danger ? <CircleAlert /> : <TriangleAlert />}
      <span>
        {parts.map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
      </span>
      {onRetry && (
        <button type="button" onClick={() => onRetry()}>
          Try again
        </button>
      )}
    </p>
  );
}

/** Why a query failed, if it did. */
export function LoadError({ query }: { query: { error: Error | null; refetch: () => unknown } }) {
  return query.error && <Notice danger problem={query.error} onRetry={query.refetch} />;
}
