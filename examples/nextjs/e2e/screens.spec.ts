// Every screen, in both themes and at both sizes. Pictures of them are left in test-results/.
import type { Page, TestInfo } from "@playwright/test";
import axe from "axe-core";

import { api, control, expect, script, test } from "./fixtures";
import { AWKWARD, fenced, file, sample, WIDGETS } from "./samples";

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
  await page.evaluate(axe.source);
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

    test("before logging in", async ({ page, allowed, baseURL }, info) => {
      // The provider is only named here, and never called.
      const site = await control("site", { OIDC_ISSUER: baseURL, OIDC_NAME: "Example ID" });
      allowed.push(site);
      for (const path of ["login", "signup", "missing"]) {
        await page.goto(`${site}/${path}?error=any`);
        await check(page, info, path);
      }
    });

    test("after", async ({ chat, page, user }, info) => {
      const look = (name: string) => check(page, info, name);
      const drawer = async () =>
        isMobile &&
        (await page.locator("[data-drawer=false]").count()) &&
        chat.button("Conversations").click();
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
      await script(PROSE, { reasoning: "Think of the land.", finish: "length" });
      await chat.ask("How does a sea breeze form?");
      await expect(page.locator(".katex").first()).toBeAttached();
      await look("reply");
      await script("Another way to see", { finish: null });
      await chat.button("Regenerate").click();
      await expect(chat.reply).toContainText("2/2");
      await chat.button("Edit").click();
      await page.getByRole("button", { name: /^Model/ }).click();
      await look("editor");
      await page.keyboard.press("Escape");
      await chat.button("Instructions for this chat").click();
      await look("instructions");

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

      await drawer();
      await chat.button("Options for Every widget").click();
      await look("sidebar");
      await page.keyboard.press("Escape");
      await chat.button("Search chats").click();
      await page.keyboard.type("sea");
      await expect(chat.dialog.locator("mark").first()).toBeVisible();
      await look("search");
      await page.keyboard.press("Escape");

      await expect.poll(() => user.api("GET", "/users/me/usage")).not.toEqual([]);
      for (const dialog of ["Settings", "Administration"]) {
        await drawer();
        await chat.account(dialog);
        await expect(page.getByRole("tab").first()).toBeVisible();
        for (const tab of await page.getByRole("tab").all()) {
          const name = await tab.innerText();
          await tab.click();
          if (name === "Keys") {
            await page.getByLabel("What is it for?").fill("Editor");
            await chat.button("Create key").click();
          }
          const loaded =
            { Keys: "li", Usage: ".recharts-bar-rectangle", Data: "h3", People: "li" }[name] ??
            "form";
          await expect(chat.dialog.locator(loaded).first()).toBeAttached();
          await look(`${dialog}-${name}`.toLowerCase());
        }
        await chat.button("Close").click();
      }

      await chat.open("/chat/gone");
      await expect(page.getByText("This chat cannot be opened")).toBeVisible();
      await look("gone");
      await control("kill_gateway");
      await page.reload();
      await expect(page.getByText("Breeze is unavailable")).toBeVisible();
      await look("outage");
    });
  });
}
