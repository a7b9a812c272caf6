import "server-only";

import { redirect } from "next/navigation";

import { App } from "@/components/app";
import { AuthForm } from "@/components/auth-form";
import { Outage } from "@/components/outage";
import { ApiError } from "@/lib/errors";
import { maySignUp } from "./policy";
import { currentUser } from "./session";
import { ssoProvider, unseal } from "./sso";

type Query = Promise<Record<string, string | string[] | undefined>>;

export async function chatPage(path: string, searchParams: Query) {
  const user = await currentUser();
  const { BREEZE_PUBLIC_URL, BREEZE_URL } = process.env;
  const apiUrl = (BREEZE_PUBLIC_URL || BREEZE_URL || "http://127.0.0.1:8000").replace(/\/+$/, "");
  if (!(user instanceof ApiError)) return <App user={user} apiUrl={apiUrl} />;
  if (user.code !== "logged_out") return <Outage message={user.message} />;
  const query = String(new URLSearchParams((await searchParams) as Record<string, string>));
  const next = query ? `${path}?${query}` : path;
  redirect(path === "/" ? "/login" : `/login?${new URLSearchParams({ next })}`);
}

export async function authPage(kind: "login" | "signup", searchParams: Query) {
  const { next: wanted, error, link } = await searchParams;
  // Only a chat's address, so that a link cannot send a user elsewhere.
  const next = /^\/chat\/\w+(?:\?\S*)?$/.test(String(wanted)) ? String(wanted) : "/";
  if (!((await currentUser()) instanceof ApiError)) redirect(next);
  const open = await maySignUp();
  if (kind === "signup" && !open) redirect("/login?error=sign_up_closed");
  const email = link && (await unseal(String(link)))?.email;
  return (
    <AuthForm
      kind={email ? "link" : kind}
      next={next}
      maySignUp={open}
      sso={ssoProvider()?.name}
      errorCode={error && String(error)}
      link={email ? { token: String(link), email } : undefined}
    />
  );
}
