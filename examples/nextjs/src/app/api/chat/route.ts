import { ApiError, readRefusal } from "@/lib/errors";
import { errorEvent, readEvents, type ChatEvent } from "@/lib/events";
import { gateway, refusal } from "@/server/gateway";
import { caller } from "@/server/session";

const NDJSON = "application/x-ndjson";

/** Runs a stored turn in `?conversationId=`. The answer always ends in one `done` or `error`. */
export async function POST(request: Request) {
  const user = await caller(request);
  if (user instanceof ApiError) return failure(user);
  const { url, headers, body, signal } = request;
  const id = new URL(url).searchParams.get("conversationId") ?? "";
  if (!/^\w+$/.test(id)) {
    return refusal(422, "invalid_input", "Name the conversation in ?conversationId=.");
  }
  const call = { method: "POST", headers, body, signal, userId: user.id };
  const answer = await gateway(`/conversations/${id}/turns`, call);
  if (!answer.ok) return failure(await readRefusal(answer), answer.headers);

  const events = readEvents(answer);
  const stream = new ReadableStream({
    // Next.js sends the headers with the first chunk, and Stop needs the reply's id from them.
    start: (controller) => controller.enqueue(line({ type: "text", content: "" })),
    async pull(controller) {
      const { done, value } = await events.next();
      if (done) controller.close();
      else controller.enqueue(line(value));
    },
  });
  return new Response(stream, { headers: answer.headers });
}

function failure({ status, code, message, hint }: ApiError, headers = new Headers()) {
  headers.set("content-type", NDJSON);
  return new Response(line(errorEvent(code, message, hint)), { status, headers });
}

function line(event: ChatEvent) {
  return new TextEncoder().encode(JSON.stringify(event) + "\n");
}
