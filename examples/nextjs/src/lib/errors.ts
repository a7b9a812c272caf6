export const OFFLINE = "The server cannot be reached. Check your connection and try again.";

// The gateway words these for programmers.
const WORDING: Record<string, string> = {
  not_found: "It does not exist, or it was deleted.",
  invalid_api_key: "This site is not set up to reach Breeze.",
  turn_in_progress: "A reply is still being written in this chat. Wait for it, or stop it.",
};

export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

/** Reads a refusal, `{error, code}`, or the lone `error` event that /api/chat makes of one. */
export async function readRefusal(answer: Response): Promise<ApiError> {
  const body = await answer.json().catch(() => null);
  const message =
    WORDING[body?.code] ?? body?.error ?? body?.message ?? `The server answered ${answer.status}.`;
  return new ApiError(answer.status, body?.code ?? "upstream_error", message, body?.hint);
}

export function offline(): never {
  throw new ApiError(503, "offline", OFFLINE);
}

/** Whether the same call may succeed a moment later. */
export function isPassing(error: unknown): boolean {
  return error instanceof ApiError && error.status >= 500;
}

export function isGone(error: unknown): boolean {
  return error instanceof ApiError && error.code === "not_found";
}
