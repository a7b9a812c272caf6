import "server-only";

// Covers the wait for the gateway's headers. A reply's body may take as long as it needs.
const DEADLINE_MS = 290_000;
const SMALL_BODY_BYTES = 64 * 1024;
const SENT = ["content-type", "idempotency-key"];
const RETURNED = [
  "content-disposition",
  "content-type",
  "link",
  "retry-after",
  "x-accel-buffering",
  "x-message-id",
];

interface Call {
  method?: string;
  userId?: string;
  headers?: Headers;
  body?: BodyInit | null;
  signal?: AbortSignal;
}

export function refusal(status: number, code: string, error: string): Response {
  return Response.json({ error, code }, { status });
}

function pick(headers: Headers | undefined, names: string[]): Headers {
  return new Headers([...(headers ?? [])].filter(([name]) => names.includes(name)));
}

/** The one way to the backend. Only listed headers cross it, so a browser cannot name a user. */
export async function gateway(path: string, call: Call = {}): Promise<Response> {
  const { BREEZE_URL = "http://127.0.0.1:8000", BREEZE_API_KEY } = process.env;
  if (!BREEZE_API_KEY) {
    console.error("Set BREEZE_API_KEY to the gateway's key.");
    return refusal(503, "not_configured", "This site is not set up yet.");
  }
  const headers = pick(call.headers, SENT);
  headers.set("x-api-key", BREEZE_API_KEY);
  if (call.userId) headers.set("x-user-id", call.userId);
  if (typeof call.body === "string") headers.set("content-type", "application/json");

  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), DEADLINE_MS);
  const signal = AbortSignal.any([deadline.signal, ...(call.signal ? [call.signal] : [])]);
  const init = { method: call.method, body: call.body, headers, signal, duplex: "half" };
  try {
    // With redirects allowed, fetch would keep a copy of a whole upload in case it had to repeat it.
    const answer = await fetch(BREEZE_URL.replace(/\/+$/, "") + path, {
      ...init,
      redirect: "error",
    });
    const returned = pick(answer.headers, RETURNED);
    // Without no-transform, Next.js compresses a stream and so holds it back.
    returned.set("cache-control", "no-store, no-transform");
    return new Response(answer.body, { status: answer.status, headers: returned });
  } catch {
    return refusal(503, "gateway_unavailable", "Breeze is not answering. Try again in a moment.");
  } finally {
    clearTimeout(timer);
  }
}

export function post(path: string, json: object, userId?: string): Promise<Response> {
  return gateway(path, { method: "POST", body: JSON.stringify(json), userId });
}

/** A form's body, or the refusal of a longer one, of which no more is read. */
export async function smallBody({ body }: Request): Promise<string | Response> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  const reader = body?.getReader();
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
    size += read.value.length;
    if (size > SMALL_BODY_BYTES) return refusal(413, "body_too_large", "That is too long.");
    chunks.push(read.value);
  }
  return Buffer.concat(chunks).toString();
}
