// `npm run screenshot`: takes the picture in the docs, with a real model's output.
import { chatOn, control, expect, test, withoutChance } from "./fixtures";

test.use({ viewport: { width: 1200, height: 760 }, deviceScaleFactor: 1.5 });

test("the picture in the docs", async ({ page, user, allowed }) => {
  test.setTimeout(900_000);
  const site = await control("real_site");
  allowed.push(site);
  await user.api("PATCH", "/users/me", { name: "Demo", email: "demo@example.com" });
  await withoutChance(page);
  const chat = chatOn(page);
  const answered = () => expect(chat.button("Send")).toBeVisible({ timeout: 300_000 });
  for (const question of [
    "Why is the sky blue?",
    "What is the capital of Portugal?",
    "Write a short Python function that tests whether a number is prime.",
  ]) {
    await chat.open(site);
    await chat.send(question);
    await answered();
    await expect(page).not.toHaveTitle(/New chat/i, { timeout: 120_000 });
  }
  await chat.button("Regenerate").click();
  await expect(chat.reply).toContainText("2/2", { timeout: 300_000 });
  await page.screenshot({ path: "../../docs/screenshot.png" });
});
