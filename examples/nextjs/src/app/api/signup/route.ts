import { post, refusal, smallBody } from "@/server/gateway";
import { clientAddress, isAt, signUpPolicy } from "@/server/policy";

export async function POST(request: Request) {
  const body = await smallBody(request);
  if (body instanceof Response) return body;
  // Another site's page cannot send this type, and so cannot take a new server's first account.
  const isJson = request.headers.get("content-type")?.startsWith("application/json");
  const fields = isJson && (await new Response(body).json().catch(() => null));
  if (!fields) return refusal(422, "invalid_json", "Fill in the form.");

  const { name, email, password } = fields;
  const policy = await signUpPolicy();
  const welcome = policy === "open" || (policy !== "closed" && isAt(policy, String(email)));
  return post("/users", {
    name,
    email,
    password,
    onlyIfFirst: !welcome,
    client: await clientAddress(),
  });
}
