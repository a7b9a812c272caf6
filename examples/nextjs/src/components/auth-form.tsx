"use client";

import Link from "next/link";
import { useEffect } from "react";

import { request } from "@/lib/api";
import { logIn, startSso } from "@/lib/session";
import { hearTabs } from "@/lib/tabs";
import { Field, Form, NewPassword } from "./ui/form";
import { Logo } from "./ui/logo";
import { Notice } from "./ui/notice";

const WORDS = {
  login: { title: "Welcome back", submit: "Log in" },
  signup: { title: "Create your account", submit: "Sign up" },
  link: { title: "Link your account", submit: "Link and log in" },
};
// An address carries only a code, so that a link cannot put its own words on this page.
const ERRORS = new Map([
  ["sign_up_closed", "Sign-up is closed here. Ask an administrator for an account."],
  ["account_disabled", "This account is disabled. Ask an administrator."],
  ["unverified_email", "Your provider gave no verified email for you."],
]);

interface Props {
  kind: keyof typeof WORDS;
  /** Where to go once logged in. */
  next: string;
  maySignUp: boolean;
  /** The name of the single sign-on provider, if there is one. */
  sso?: string;
  errorCode?: string;
  link?: { token: string; email: string };
}

export function AuthForm({ kind, next, maySignUp, sso, errorCode, link }: Props) {
  const { title, submit } = WORDS[kind];
  const isNew = kind === "signup";
  const query = next === "/" ? "" : `?${new URLSearchParams({ next })}`;

  useEffect(
    () => hearTabs((news) => news.type === "session" && news.userId && location.replace(next)),
    [next],
  );

  async function run(fields: Record<string, string>) {
    if (isNew) await request("/signup", { method: "POST", json: fields });
    await logIn(link ? { ...fields, link: link.token } : fields);
    location.replace(next);
  }

  return (
    <main className="auth">
      <title>{`${submit} · Breeze`}</title>
      <div>
        <Logo />
        <h1>{title}</h1>
        <p>
          {link
            ? `${link.email} already has an account here. Enter its password, this once.`
            : "Chat with models that run on your own machines."}
        </p>
        {errorCode && (
          <Notice
            danger
            problem={{ message: ERRORS.get(errorCode) ?? "Logging in did not work. Try again." }}
          />
        )}
        {sso && !link && (
          <div className="sso">
            <Form submit={`Continue with ${sso}`} run={() => startSso(next)} />
          </div>
        )}
        <Form submit={submit} run={run}>
          {isNew && <Field label="Name" name="name" autoComplete="name" autoFocus />}
          {!link && (
            <Field
              label="Email"
              name="email"
              type="email"
              autoComplete="email"
              autoFocus={!isNew}
            />
          )}
          {isNew ? (
            <NewPassword label="Password" />
          ) : (
            <Field
              label="Password"
              name="password"
              type="password"
              autoComplete="current-password"
              autoFocus={!!link}
            />
          )}
        </Form>
        {kind !== "login" ? (
          <p>
            {isNew && "Have an account?"}{" "}
            <Link href={`/login${query}`} prefetch={false}>
              {isNew ? "Log in" : "Log in another way"}
            </Link>
          </p>
        ) : (
          maySignUp && (
            <p>
              New here?{" "}
              <Link href={`/signup${query}`} prefetch={false}>
                Sign up
              </Link>
            </p>
          )
        )}
      </div>
    </main>
  );
}
