import "server-only";

import { getServerSession } from "next-auth";

import { ApiError, readRefusal } from "@/lib/errors";
import type { User } from "@/lib/types";
import { authOptions } from "./auth";
import { gateway, refusal } from "./gateway";

const LOGGED_OUT = new ApiError(401, "logged_out", "You are logged out. Log in to go on.");

/** Who the cookie belongs to, asked of the backend each time; or why nobody is known. */
export async function currentUser(): Promise<User | ApiError> {
  const { userId, sessionId } = (await getServerSession(authOptions())) ?? {};
  if (!sessionId) return LOGGED_OUT;
  const answer = await gateway(`/users/me/sessions/${sessionId}`, { userId });
  if (answer.ok) return answer.json();
  const error = await readRefusal(answer);
  return ["session_ended", "account_disabled"].includes(error.code) ? LOGGED_OUT : error;
}

/** The user for whom a request may run: one who is logged in, and for whom the page made it. */
export async function caller({ headers, method }: Request): Promise<User | ApiError> {
  // The cookie is SameSite=Lax, which lets in other ports and subdomains.
  if (headers.get("sec-fetch-site")?.endsWith("-site")) {
    return new ApiError(403, "cross_origin", "Only this site's own pages may call its API.");
  }
  const user = await currentUser();
  if (user instanceof ApiError) return user;
  // An image or a download cannot carry a header.
  const meant = headers.get("x-breeze-user") ?? (method === "GET" ? user.id : undefined);
  return meant === user.id
    ? user
    : new ApiError(409, "wrong_user", "Someone else has logged in here.");
}

export function refuse({ status, code, message }: ApiError): Response {
  return refusal(status, code, message);
}
