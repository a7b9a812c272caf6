import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import type { Page } from "@playwright/test";
import Provider from "oidc-provider";

import {
  api,
  chatOn,
  control,
  expect,
  formReady,
  leaveSite,
  newAccount,
  newPerson,
  test,
} from "./fixtures";

test("beyond loopback, only the first account may sign up", async ({ page, request, allowed }) => {
  const site = await control("site", { empty: true, NEXTAUTH_URL: "http://breeze.test" });
  allowed.push(site);
  await page.goto(`${site}/login`);
  await expect(page.getByRole("link", { name: "Sign up" })).toBeVisible();

  const rivals = [newPerson(), newPerson(), newPerson()];
  const answers = await Promise.all(
    rivals.map((data) => request.post(`${site}/api/signup`, { data })),
  );
  expect(answers.map((answer) => answer.status()).sort()).toEqual([201, 403, 403]);
  await page.goto(`${site}/signup`);
  await expect(page.locator("main").getByRole("alert")).toContainText("Sign-up is closed");
  await expect(page.getByRole("link", { name: "Sign up" })).toHaveCount(0);
});

test("SIGNUP opens it to all, or to named domains", async ({ request }) => {
  const headers = { "x-forwarded-host": "breeze.test" };
  const [open, named] = await Promise.all(
    ["Open", " @Example.org, example.net"].map((SIGNUP) => control("site", { SIGNUP })),
  );
  for (const [site, email, status] of [
    ["", "proxied@example.com", 403],
    [open, "anyone@example.com", 201],
    [named, "Staff@EXAMPLE.org ", 201],
    [named, "guest@notexample.org", 403],
  ]) {
    const answer = await request.post(`${site}/api/signup`, {
      headers,
      data: { ...newPerson(), email },
    });
    expect([email, answer.status()]).toEqual([email, status]);
  }
});

test.describe("single sign-on", () => {
  const server = createServer();
  let site: string;
  let issuer: string;

  test.beforeAll(async () => {
    await once(server.listen(0, "127.0.0.1"), "listening");
    issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const client = { client_id: "breeze", client_secret: "a test secret" };
    site = await control("site", {
      SIGNUP: "closed",
      OIDC_ISSUER: `${issuer}/`,
      OIDC_CLIENT_ID: client.client_id,
      OIDC_CLIENT_SECRET: client.client_secret,
      OIDC_NAME: "Example ID",
      OIDC_DOMAINS: "example.com",
    });
    const provider = new Provider(issuer, {
      clients: [{ ...client, redirect_uris: [`${site}/api/auth/callback/oidc`] }],
      claims: { email: ["email", "email_verified"], profile: ["name"] },
      cookies: { keys: ["a test key"] },
      findAccount: (_, email) => ({
        accountId: email,
        claims: () => ({
          sub: email,
          email,
          email_verified: !email.startsWith("unverified"),
          name: "Staff Member",
        }),
      }),
    });
    // Its sample pages would fetch a font from another host.
    provider.use(async (context, next) => {
      await next();
      if (typeof context.body === "string")
        context.body = context.body.replace(/@import url\(.*?\);/g, "");
    });
    server.on("request", provider.callback());
  });
  test.afterAll(() => void server.close().closeAllConnections());
  test.beforeEach(({ allowed }) => void allowed.push(site, issuer));

  async function signOn(page: Page, email: string, path = "/") {
    await leaveSite(page);
    await page.context().clearCookies();
    await page.goto(site + path);
    await page.getByRole("button", { name: "Continue with Example ID" }).click();
    await page.locator("[name=login]").fill(email);
    await page.locator("[name=password]").fill("any");
    await page.getByRole("button", { name: "Sign-in" }).click();
    await page.getByRole("button", { name: "Continue" }).click();
  }

  test("makes an account, and finds it again with its chat", async ({ page }) => {
    const chat = chatOn(page);
    await signOn(page, "staff@example.com");
    await expect(page.getByText("Staff Member")).toBeVisible();
    await chat.ask("Hello");
    await signOn(page, "staff@example.com", new URL(page.url()).pathname);
    await expect(chat.questions).toHaveText("Hello");
  });

  test("refuses an unverified email, and another domain", async ({ page }) => {
    await signOn(page, "unverified@example.com");
    await expect(page.locator("main").getByRole("alert")).toContainText("no verified email");
    await signOn(page, "outsider@example.net");
    await expect(page.locator("main").getByRole("alert")).toContainText("Sign-up is closed");
  });

  test("lets in someone of another domain whom an administrator has added", async ({ page }) => {
    await api("POST", "/admin/users", undefined, { name: "Guest", email: "guest@example.net" });
    await signOn(page, "guest@example.net");
    await chatOn(page).account("Settings");
    await page.getByRole("tab", { name: "Password" }).click();
    await expect(page.getByText("You log in with single sign-on")).toBeVisible();
  });

  test("links an existing account only with its password", async ({ page }) => {
    const user = await newAccount();
    await user.seed("From before");
    await signOn(page, user.email);
    await formReady(page, "Link and log in");
    await page.getByLabel("Password").fill("not the password");
    await page.keyboard.press("Enter");
    await expect(page.locator("form").getByRole("alert")).toBeVisible();
    await page.getByLabel("Password").fill(user.password);
    await page.keyboard.press("Enter");
    await expect(chatOn(page).rows).toHaveText("From before");
    await signOn(page, user.email);
    await expect(chatOn(page).rows).toHaveText("From before");
  });
});
