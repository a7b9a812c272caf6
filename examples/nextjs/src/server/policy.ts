import "server-only";

import { headers } from "next/headers";

import { gateway } from "./gateway";

const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[::1\])(?::\d+)?$/;

/** Whether the email is at one of the domains in a setting such as `example.com, example.org`. */
export function isAt(domains: string, email: string): boolean {
  const address = email.trim().toLowerCase();
  const names = domains.toLowerCase().match(/[^\s,@]+/g) ?? [];
  return names.some((name) => address.endsWith(`@${name}`));
}

/** `open`, `closed` or a list of domains. Unless SIGNUP says, it is open only on loopback. */
export async function signUpPolicy(): Promise<string> {
  const { SIGNUP, NEXTAUTH_URL } = process.env;
  if (SIGNUP?.trim()) return SIGNUP.trim().toLowerCase();
  const given = await headers();
  const hosts = [
    new URL(NEXTAUTH_URL || "http://localhost").host,
    given.get("host"),
    given.get("x-forwarded-host"),
  ];
  return hosts.every((host) => !host || LOOPBACK.test(host)) ? "open" : "closed";
}

export async function maySignUp(): Promise<boolean> {
  if ((await signUpPolicy()) !== "closed") return true;
  return (await (await gateway("/users/setup")).json()).empty === true;
}

/** The browser's address, by which the backend keeps one flood of log-ins from holding up others. */
export async function clientAddress(): Promise<string | undefined> {
  return (await headers()).get("x-forwarded-for")?.split(",").at(-1)?.trim().slice(0, 64);
}
