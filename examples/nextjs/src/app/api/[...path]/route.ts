import { ApiError } from "@/lib/errors";
import { gateway, refusal, smallBody } from "@/server/gateway";
import { caller, refuse } from "@/server/session";

// Plain words only, so that no path leads anywhere else with the key attached.
const PASSED =
  /^(?:(?:conversations|files|admin|users\/me\/keys)(?:\/\w+)*|models|ready|users\/me(?:\/(?:export|quota|usage))?)$/;
const PICTURE = /\/(?:preview|images\/\d+)$/;
const ACCOUNT_FIELDS = ["email", "password"];

async function pass(request: Request, { params }: RouteContext<"/api/[...path]">) {
  const user = await caller(request);
  if (user instanceof ApiError) return refuse(user);
  const path = (await params).path.join("/");
  if (!PASSED.test(path)) return refusal(404, "not_found", "There is no such page.");

  const { method, headers, signal, url } = request;
  let body: BodyInit | null = request.body;
  if (method === "PATCH" && path === "users/me") {
    const text = await smallBody(request);
    if (text instanceof Response) return text;
    const fields = await new Response(text).json().catch(() => null);
    // The gateway checks the current password only if it is sent.
    if (ACCOUNT_FIELDS.some((name) => fields?.[name] != null) && !fields.currentPassword) {
      return refusal(422, "invalid_field", "Enter your current password.");
    }
    body = JSON.stringify(fields);
  }
  const call = { method, headers, body, signal, userId: user.id };
  const answer = await gateway(`/${path}${new URL(url).search}`, call);
  if (answer.ok && PICTURE.test(path)) {
    answer.headers.set("cache-control", "private, max-age=86400");
    answer.headers.set("vary", "cookie");
  }
  return answer;
}

export { pass as DELETE, pass as GET, pass as PATCH, pass as POST };
