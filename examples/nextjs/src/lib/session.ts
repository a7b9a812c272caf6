// The one owner of the session. A page is one user's for as long as it lives: when the session
// changes, in this tab or another, the page is blanked and loaded anew.
import { offline, readRefusal, type ApiError } from "./errors";
import { Store } from "./store";
import { hearTabs, tellTabs } from "./tabs";

/** Whose page this is. Every request names them, and is refused for anyone else. */
export const owner = new Store<string | undefined>(undefined);
let ending = false;

function leave(address: string) {
  if (!owner.get()) return;
  owner.set(undefined);
  location.replace(address);
}

function loginAddress(): string {
  const { pathname, search } = location;
  return pathname === "/" ? "/login" : `/login?${new URLSearchParams({ next: pathname + search })}`;
}

export function beginSession(userId: string): () => void {
  owner.set(userId);
  tellTabs({ type: "session", userId });
  // Back must not bring a page out of the browser's memory after its user has left.
  const onShow = ({ persisted }: PageTransitionEvent) => persisted && location.reload();
  addEventListener("pageshow", onShow);
  const stop = hearTabs((news) => {
    if (news.type === "session" && news.userId !== userId) leave(news.userId ? "/" : "/login");
  });
  return () => {
    stop();
    removeEventListener("pageshow", onShow);
  };
}

export function checkSession({ code }: ApiError) {
  if (code === "logged_out" && !ending) leave(loginAddress());
  if (code === "wrong_user") leave("/");
}

/** Posts to one of NextAuth's routes, and gives the address that it wants opened next. */
async function authenticate(action: string, fields: Record<string, string> = {}): Promise<URL> {
  const csrf = await fetch("/api/auth/csrf").catch(offline);
  if (!csrf.ok) throw await readRefusal(csrf);
  const body = new URLSearchParams({ ...fields, ...(await csrf.json()), json: "true" });
  const answer = await fetch(`/api/auth/${action}`, { method: "POST", body }).catch(offline);
  if (!answer.ok && answer.status !== 401) throw await readRefusal(answer);
  const url = new URL((await answer.json()).url);
  if (url.searchParams.has("csrf")) throw new Error("Allow cookies for this site, and try again.");
  return url;
}

export async function logIn(fields: Record<string, string>) {
  const error = (await authenticate("callback/credentials", fields)).searchParams.get("error");
  if (error) throw new Error(error);
}

export async function startSso(next: string) {
  location.assign(await authenticate("signin/oidc", { callbackUrl: next }));
}

export async function logOut() {
  await authenticate("signout");
  tellTabs({ type: "session" });
  leave("/login");
}

/** Work that ends the session. A request that is refused meanwhile must not cut it short. */
export async function whileEnding(work: () => Promise<void>) {
  ending = true;
  try {
    await work();
  } finally {
    ending = false;
  }
}

/** A new password ends every session. This browser logs in again with it, unnoticed. */
export function renewAfter(change: () => Promise<unknown>, email: string, password: string) {
  return whileEnding(async () => {
    await change();
    await logIn({ email, password });
    tellTabs({ type: "session", userId: owner.get() });
  });
}
