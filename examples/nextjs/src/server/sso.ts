import "server-only";

import type { Profile } from "next-auth";
import { decode, encode } from "next-auth/jwt";
import type { OAuthConfig } from "next-auth/providers/oauth";

import { post, refusal } from "./gateway";
import { clientAddress, isAt } from "./policy";

export interface Claims extends Profile {
  iss: string;
  sub: string;
  email_verified?: boolean | string;
}

const sealing = () => ({ secret: process.env.NEXTAUTH_SECRET!, salt: "link" });

export function ssoProvider(): OAuthConfig<Claims> | undefined {
  const { OIDC_ISSUER, OIDC_CLIENT_ID, OIDC_CLIENT_SECRET, OIDC_NAME } = process.env;
  if (!OIDC_ISSUER) return;
  return {
    id: "oidc",
    type: "oauth",
    name: OIDC_NAME || "single sign-on",
    wellKnown: `${OIDC_ISSUER.replace(/\/+$/, "")}/.well-known/openid-configuration`,
    clientId: OIDC_CLIENT_ID,
    clientSecret: OIDC_CLIENT_SECRET,
    authorization: { params: { scope: "openid email profile" } },
    checks: ["pkce", "state", "nonce"],
    idToken: true,
    httpOptions: { timeout: 15_000 },
    userinfo: {
      // Some providers put the email in the ID token, and some only at their userinfo endpoint.
      async request({ client, tokens }) {
        const set = tokens as Exclude<Parameters<typeof client.userinfo>[0], string>;
        const claims = set.claims();
        return claims.email ? claims : { ...(await client.userinfo(set)), ...claims };
      },
    },
    profile: ({ sub }) => ({ id: sub }),
  };
}

/** Finds or makes the person's account. `password` links one that was made with a password. */
export async function vouchFor(claims: Claims, password?: string): Promise<Response> {
  const { iss: issuer, sub: subject, email, name } = claims;
  if (!email || String(claims.email_verified) === "false") {
    return refusal(403, "unverified_email", "Your email is not verified.");
  }
  const domains = process.env.OIDC_DOMAINS?.trim();
  const create = !domains || isAt(domains, email) ? "always" : "never";
  const person = { issuer, subject, email, name: name || email.split("@")[0] };
  return post("/users/external", { ...person, create, password, client: await clientAddress() });
}

/** Carries what the provider said through the page that asks for the password. */
export function seal({ iss, sub, email, name }: Claims): Promise<string> {
  return encode({ ...sealing(), token: { iss, sub, email, name }, maxAge: 600 });
}

export async function unseal(token: string): Promise<Claims | null> {
  return (await decode({ ...sealing(), token }).catch(() => null)) as Claims | null;
}
