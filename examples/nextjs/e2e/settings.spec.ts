import { readFileSync } from "node:fs";

import type { Page } from "@playwright/test";

import {
  api,
  DEFAULT_REPLY,
  expect,
  hold,
  leaveSite,
  logIn,
  newAccount,
  newPerson,
  test,
} from "./fixtures";
import { file } from "./samples";

const tab = (page: Page, name: string) => page.getByRole("tab", { name }).click();

/**
 * Has the page poll the server just after the next change to the account, and before it hears of
 * that change. The poll's refusal comes at once, or when `late` settles.
 */
async function pollDuringChange(page: Page, late?: Promise<void>) {
  const refused = hold();
  await page.route("/api/users/me", async (change) => {
    if (change.request().method() === "GET") return change.continue();
    const response = await change.fetch();
    const refusal = await page.request.get("/api/ready");
    expect(refusal.status()).toBe(401);
    await page.route(
      "/api/ready",
      async (poll) => {
        refused.release();
        await late;
        await poll.fulfill({ response: refusal });
      },
      { times: 1 },
    );
    // As when its tab is shown again.
    await page.evaluate(() => dispatchEvent(new Event("visibilitychange")));
    await (late ? refused.held : expect(page.locator(".health")).not.toHaveText("Ready"));
    await change.fulfill({ response });
  });
}

async function downloaded(page: Page, link: string) {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: link }).click(),
  ]);
  return readFileSync(await download.path(), "utf8");
}

test("the profile and the password change, and only other devices are logged out", async ({
  chat,
  page,
  user,
  request,
}) => {
  await logIn(request, user);
  const email = `new-${user.email}`;
  await chat.account("Settings");
  await page.getByLabel("Name").fill("New Name");
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Current password").fill("not the password");
  await chat.button("Save").click();
  await expect(chat.dialog.getByRole("alert")).toContainText(/password/);
  await page.getByLabel("Current password").fill(user.password);
  await chat.button("Save").click();
  await expect(page.locator(".account")).toContainText(`New Name ${email}`);

  await tab(page, "Password");
  await page.getByLabel("Current password").fill(user.password);
  await page.getByLabel("New password").fill("a new password");
  const refusal = hold();
  await pollDuringChange(page, refusal.held);
  await chat.button("Change password").click();
  await expect(chat.dialog.getByRole("status")).toHaveText("Changed.");
  refusal.release();
  expect((await page.request.get("/api/users/me")).status()).toBe(200);
  expect((await request.get("/api/users/me")).status()).toBe(401);
  await logIn(request, { email, password: "a new password" });
  await tab(page, "Usage");
  await expect(chat.dialog).toContainText("Today you have used 0");
});

test("a key's example works until it is revoked, and counts as usage", async ({
  chat,
  page,
  user,
  request,
}) => {
  await chat.account("Settings");
  await tab(page, "Keys");
  await page.getByLabel("What is it for?").fill("Editor");
  await chat.button("Create key").click();
  const example = await chat.dialog.locator("pre").nth(1).innerText();
  const [, url, authorization, data] = /^curl (\S+).*"Authorization: (.*?)".*-d '(.*)'$/s.exec(
    example,
  )!;
  const call = () =>
    request.post(url!, { headers: { authorization: authorization! }, data: JSON.parse(data!) });
  expect((await (await call()).json()).choices[0].message.content).toBe(DEFAULT_REPLY);

  await expect.poll(() => user.api("GET", "/users/me/usage")).not.toEqual([]);
  await tab(page, "Usage");
  await expect(chat.dialog.getByRole("figure")).toContainText("phi4-mini");
  await tab(page, "Keys");
  await expect(chat.dialog.locator("pre")).toHaveCount(0);
  await chat.button("Revoke Editor").click();
  await chat.button("Revoke").click();
  await expect.poll(async () => (await call()).status()).toBe(401);
});

test("a user exports their chats, deletes a file and erases the account", async ({
  chat,
  page,
  user,
}) => {
  await user.seed("Kept", "a memory");
  await page.locator("[type=file]").setInputFiles(file("notes.txt", "Some notes"));
  await expect(page.getByRole("link", { name: /notes\.txt/ })).toBeVisible();
  await chat.account("Settings");
  await tab(page, "Data");
  expect(JSON.parse(await downloaded(page, "Download")).conversations).toMatchObject([
    { messages: [{ content: "a memory" }] },
  ]);
  await chat.button("Delete notes.txt").click();
  await chat.button("Delete").click();
  await expect.poll(() => user.api("GET", "/files")).toEqual([]);

  await chat.button("Erase…").click();
  await page.getByLabel("Type your email").fill("another@example.com");
  await chat.button("Erase for good").click();
  await expect(chat.dialog.getByRole("alert")).toBeVisible();
  await page.getByLabel("Type your email").fill(user.email);
  await pollDuringChange(page);
  await chat.button("Erase for good").click();
  await expect(page).toHaveURL("/login");
  expect(await api("GET", `/admin/users?q=${user.email}`)).toEqual([]);
  expect(await page.evaluate(() => localStorage.length)).toBe(0);
});

test("an administrator adds, limits, promotes, disables and erases people", async ({
  chat,
  page,
  user,
  request,
}) => {
  await page.locator(".account").click();
  await expect(page.getByRole("menuitem")).toHaveText(["Settings", "Log out"]);
  await api("PATCH", `/admin/users/${user.id}`, undefined, { role: "admin" });
  await chat.open("/");
  await chat.account("Administration");
  const person = newPerson();
  await chat.button("Add person").click();
  for (const [label, value] of Object.entries(person))
    await chat.dialog.getByLabel(label).fill(value);
  await chat.button("Add").click();
  await expect(page.getByText("Add a person")).toBeHidden();
  await page.getByLabel("Find people").fill(person.email);
  const listed = chat.dialog.getByRole("listitem");
  await expect(listed).toHaveCount(1);

  const choose = (item: string) => chat.choose(`Options for ${person.email}`, item);
  await choose("Set a password");
  await chat.dialog.getByLabel("Password").fill("given by an admin");
  await chat.button("Save").click();
  await expect(listed).toBeVisible();
  await logIn(request, { ...person, password: "given by an admin" });
  await choose("Set a daily limit");
  await chat.dialog.getByRole("spinbutton").fill("50000");
  await chat.button("Save").click();
  await choose("Make an administrator");
  await expect(listed).toContainText("Administrator");
  await choose("Disable");
  await expect(listed).toContainText("Administrator · Disabled · 50,000 tokens a day");
  await choose("Erase");
  await chat.button("Erase for good").click();
  await expect(page.getByText("Nobody matches.")).toBeVisible();
});

test("an administrator sees usage as a chart, by person and as CSV", async ({
  chat,
  page,
  user,
}) => {
  await chat.ask("Hello");
  await expect.poll(() => user.api("GET", "/users/me/usage")).not.toEqual([]);
  const admin = await newAccount();
  await api("PATCH", `/admin/users/${admin.id}`, undefined, { role: "admin" });
  await leaveSite(page);
  await logIn(page.request, admin);
  await chat.open("/");
  await chat.account("Administration");
  await tab(page, "Usage");
  await expect(
    page
      .getByRole("figure", { name: "Tokens a day" })
      .locator(".recharts-bar-rectangle path")
      .first(),
  ).toBeVisible();
  await expect(page.getByRole("figure", { name: "Who used the most" })).toContainText(
    "@example.com",
  );
  expect(await downloaded(page, "Download as CSV")).toContain(user.email);
});
