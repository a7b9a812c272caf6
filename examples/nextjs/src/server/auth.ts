import "server-only";

import type { NextAuthOptions } from "next-auth";
import Credentials from "next-auth/providers/credentials";

import { readRefusal } from "@/lib/errors";
import { gateway, post } from "./gateway";
import { clientAddress } from "./policy";
import { seal, ssoProvider, unseal, vouchFor, type Claims } from "./sso";

declare module "next-auth" {
  interface User {
    sessionId?: string;
  }
  interface Session {
    userId?: string;
    sessionId?: string;
  }
}

/** The cookie only names a session. The backend keeps it, and so can end it. */
async function startSession(account: Response) {
  if (!account.ok) throw await readRefusal(account);
  const { id } = await account.json();
  const session = await post("/users/me/sessions", {}, id);
  if (!session.ok) throw await readRefusal(session);
  return { id: id as string, sessionId: (await session.json()).id as string };
}

// NextAuth hands the message of what this throws to the form.
const passwords = Credentials({
  credentials: { email: {}, password: {}, link: {} },
  async authorize(given) {
    const { email, password = "", link } = given ?? {};
    if (!link) {
      return startSession(
        await post("/users/verify", { email, password, client: await clientAddress() }),
      );
    }
    const claims = await unseal(link);
    if (!claims) throw new Error("That took too long. Start again from the log-in page.");
    return startSession(await vouchFor(claims, password));
  },
});

export function authOptions(): NextAuthOptions {
  const sso = ssoProvider();
  return {
    session: { strategy: "jwt" },
    pages: { signIn: "/login", error: "/login" },
    providers: sso ? [passwords, sso] : [passwords],
    callbacks: {
      async signIn({ user, account, profile }) {
        if (account?.type !== "oauth") return true;
        const answer = await vouchFor(profile as Claims);
        if (answer.status === 409) return `/login?link=${await seal(profile as Claims)}`;
        if (!answer.ok) return `/login?error=${(await readRefusal(answer)).code}`;
        // The `jwt` callback is given this same object.
        Object.assign(user, await startSession(answer));
        return true;
      },
      jwt: ({ token, user }) => (user ? { sub: user.id, sessionId: user.sessionId } : token),
      session: ({ session: { expires }, token }) => ({
        expires,
        userId: token.sub,
        sessionId: token.sessionId as string,
      }),
    },
    events: {
      async signOut({ token }) {
        await gateway(`/users/me/sessions/${token.sessionId}`, {
          method: "DELETE",
          userId: token.sub,
        });
      },
    },
  };
}
