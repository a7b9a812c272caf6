// Every screen, in both themes and at both sizes. Pictures of them are left in test-results/.
import { randomUUID } from "node:crypto";

import type { Page, TestInfo } from "@playwright/test";
import axe from "axe-core";
import { encode } from "next-auth/jwt";

import { api, control, expect, formReady, newPerson, script, test } from "./fixtures";
import { AWKWARD, fenced, file, sample, WIDGETS } from "./samples";

const LONG_EMAIL = "someone.with.a.rather.long.address@research.example.com";
const LONG_FILE = "Meeting_notes_for_March_with_all_the_comments_final.txt";
const PROSE = String.raw`## Sea breezes

Land warms faster than water [1], so that \(\Delta p < 0\) over the shore [2]. See [a map](https://example.com).

\[ v = \sqrt{g h \frac{\Delta T}{T}} \]

- [x] by day, \`onshore\`
- [ ] by night

| Hour | Knots |
|-|-|
| 14 | 12 |

~~~python
def knots(speed): return speed * 1.94  # from m/s
~~~`.replaceAll("\\`", "`");

async function check(page: Page, info: TestInfo, name: string) {
  if (await page.evaluate(() => !("axe" in window))) await page.evaluate(axe.source);
  const widths = () =>
    page.locator("html, .backdrop").evaluateAll((all) => all.map((each) => each.scrollWidth));
  await expect
    .poll(async () => Math.max(...(await widths())), `${name} fits the screen`)
    .toBeLessThanOrEqual(page.viewportSize()!.width);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: info.outputPath(`${name}-${colorScheme}.png`) });
    const { violations } = await page.evaluate(() =>
      (window as unknown as { axe: typeof axe }).axe.run({ resultTypes: ["violations"] }),
    );
    const serious = violations.filter(
      ({ impact }) => impact === "serious" || impact === "critical",
    );
    expect
      .soft(
        serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
        `${name}, ${colorScheme}`,
      )
      .toEqual([]);
  }
}

/** Checks a dialog that asks something, and cancels it. */
async function checkQuestion(page: Page, info: TestInfo, name: string, title: string) {
  const dialog = page.getByRole("dialog", { name: title });
  await expect(dialog).toBeVisible();
  await check(page, info, name);
  await dialog.getByRole("button", { name: "Cancel" }).click();
}

for (const [size, width, height, isMobile] of [
  ["desktop", 1280, 800, false],
  ["phone", 390, 844, true],
] as const) {
  test.describe(`axe finds nothing serious on a ${size}`, () => {
    test.use({
      viewport: { width, height },
      isMobile,
      hasTouch: isMobile,
    });
    test.slow();

    async function drawer(page: Page) {
      if (isMobile && (await page.locator("[data-drawer=false]").count()))
        await page.getByRole("button", { name: "Conversations" }).click();
    }

    test("before logging in", async ({ page, allowed, baseURL }, info) => {
      const secret = randomUUID();
      // The provider is only named here, and never called.
      const site = await control("site", {
        OIDC_ISSUER: baseURL,
        OIDC_NAME: "Example ID",
        NEXTAUTH_SECRET: secret,
      });
      allowed.push(site);
      const link = await encode({ secret, salt: "link", token: { email: LONG_EMAIL } });
      for (const [name, path, submit] of [
        ["login", "login?error=any", "Log in"],
        ["signup", "signup", "Sign up"],
        ["link", `login?link=${link}`, "Link and log in"],
      ] as const) {
        await page.goto(`${site}/${path}`);
        await formReady(page, submit);
        await check(page, info, name);
      }
      await page.goto(`${site}/missing`);
      await check(page, info, "missing");
    });

    test("in a chat", async ({ chat, page, user }, info) => {
      const look = (name: string) => check(page, info, name);
      await api("PATCH", `/admin/users/${user.id}`, undefined, { role: "admin" });
      await chat.open(
        `/chat/${await user.seed("Every widget", "Show them", fenced(...WIDGETS, ...AWKWARD))}`,
      );
      await expect(page.locator(".recharts-sector").first()).toBeAttached();
      await page.setViewportSize({ width, height: 4500 });
      await look("widgets");
      await page.setViewportSize({ width, height });

      await chat.open("/");
      await page.getByRole("combobox", { name: "Search" }).selectOption("on");
      await chat.button("Think").click();
      await script(PROSE, { reasoning: "Think of the land.", finish: "length", holds: [2] });
      await chat.send("How does a sea breeze form?");
      await expect(chat.reply.getByRole("status")).toHaveText("Still writing");
      await look("writing");
      await control("release");
      await chat.finished();
      await expect(page.locator(".katex").first()).toBeAttached();
      await look("reply");
      await script("Another way to see", { finish: null });
      await chat.button("Regenerate").click();
      await expect(chat.reply).toContainText("2/2");
      await chat.button("Edit").click();
      await page.getByRole("button", { name: /^Model/ }).click();
      await expect(page.getByRole("menuitem", { name: "qwen3:8b" })).toBeVisible();
      await look("editor");
      await page.keyboard.press("Escape");
      await chat.button("Instructions for this chat").click();
      await checkQuestion(page, info, "instructions", "Instructions for this chat");

      await chat.open("/");
      await page
        .locator("[type=file]")
        .setInputFiles([
          sample("circle.png"),
          file("Meeting notes for March.txt", "Notes"),
          file("broken.pdf", "%PDF-"),
        ]);
      await expect(chat.toast).toBeVisible();
      await look("welcome");
      await chat.button("Dismiss").click();
      await page.getByAltText("circle.png").click();
      await look("photo");
      await page.keyboard.press("Escape");

      await drawer(page);
      await chat.button("Options for Every widget").click();
      await expect(page.getByRole("menu")).toBeVisible();
      await look("sidebar");
      await page.getByRole("menuitem", { name: "Delete" }).click();
      await checkQuestion(page, info, "delete-chat", "Delete this chat?");
      await chat.choose("Options for Every widget", "Archive");
      await chat.button("Archived").click();
      await chat.choose("Options for Every widget", "Rename");
      await expect(page.getByLabel("Title")).toBeFocused();
      await look("rename-archived");
      await chat.button("Search chats").click();
      await chat.dialog.getByRole("textbox").fill("sea");
      await expect(chat.dialog.locator("mark").first()).toBeVisible();
      await look("search");

      await chat.open("/chat/gone");
      await expect(page.getByText("This chat cannot be opened")).toBeVisible();
      await look("gone");
      await control("kill_gateway");
      await page.reload();
      await expect(page.getByText("Breeze is unavailable")).toBeVisible();
      await look("outage");
    });

    test("in settings and administration", async ({ chat, page, user }, info) => {
      const ask = (name: string, title: string) => checkQuestion(page, info, name, title);
      async function panel(dialog: string, name: string, loaded: string) {
        await page.getByRole("tab", { name }).click();
        await expect(page.getByRole("tabpanel", { name }).locator(loaded).first()).toBeAttached();
        await check(page, info, `${dialog}-${name.toLowerCase()}`);
      }
      const other = { name: "A person whose name takes much room", email: `${size}.${LONG_EMAIL}` };
      await api("POST", "/admin/users", undefined, { ...newPerson(), ...other });
      await api("PATCH", `/admin/users/${user.id}`, undefined, { role: "admin" });
      await page.locator("[type=file]").setInputFiles(file(LONG_FILE, "Notes"));
      await chat.ask("Hello");
      await expect.poll(() => user.api("GET", "/users/me/usage")).not.toEqual([]);
      await chat.open("/");

      await drawer(page);
      await page.locator(".account").click();
      await expect(page.getByRole("menu")).toBeVisible();
      await check(page, info, "account-menu");
      await page.getByRole("menuitem", { name: "Settings" }).click();
      await expect(page.getByRole("tab")).toHaveText([
        "Profile",
        "Password",
        "Keys",
        "Usage",
        "Data",
      ]);
      await panel("settings", "Profile", "form");
      await panel("settings", "Password", "form");
      await page.getByRole("tab", { name: "Keys" }).click();
      await page.getByLabel("What is it for?").fill("Editor");
      await chat.button("Create key").click();
      await panel("settings", "Keys", "li");
      await chat.button("Revoke Editor").click();
      await ask("revoke-key", "Revoke this key?");
      await panel("settings", "Usage", ".recharts-bar-rectangle");
      await panel("settings", "Data", "h3");
      await chat.button(`Delete ${LONG_FILE}`).click();
      await ask("delete-file", "Delete this file?");
      await chat.button("Erase…").click();
      await page.getByLabel("Type your email").fill("another@example.com");
      await chat.button("Erase for good").click();
      await expect(chat.dialog.getByRole("alert")).toBeVisible();
      await ask("erase-account", "Erase your account?");
      await chat.button("Close").click();

      await drawer(page);
      await chat.account("Administration");
      await expect(page.getByRole("tab")).toHaveText(["People", "Usage"]);
      await page.getByLabel("Find people").fill(other.email);
      await expect(chat.dialog.getByRole("listitem")).toHaveText([RegExp(other.email)]);
      await panel("administration", "People", "li");
      await chat.button("Add person").click();
      await ask("add-person", "Add a person");
      const options = `Options for ${other.email}`;
      await chat.button(options).click();
      await expect(page.getByRole("menu")).toBeVisible();
      await check(page, info, "person-menu");
      await page.getByRole("menuitem", { name: "Set a daily limit" }).click();
      await ask("person-limit", "Daily limit for");
      await chat.choose(options, "Set a password");
      await ask("person-password", "New password for");
      await chat.choose(options, "Erase");
      await ask("erase-person", "Erase this account?");
      await panel("administration", "Usage", ".recharts-bar-rectangle");
    });
  });
}
