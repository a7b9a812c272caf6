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
  for (const [title, question] of Object.entries({
    "Why the sky is blue": "Why is the sky blue?",
    "Capital of Portugal": "What is the capital of Portugal?",
    "Testing for primes": "Write a short Python function that tests whether a number is prime.",
  })) {
    // A model this small writes poor titles, so the chats are named here.
    await chat.open(`${site}/chat/${await user.seed(title)}`);
    await chat.send(question);
    await expect(chat.button("Regenerate")).toBeEnabled({ timeout: 300_000 });
  }
  await chat.button("Regenerate").click();
  await expect(chat.reply).toContainText(/2\/2.*tokens/, { timeout: 300_000 });
  await page.screenshot({ path: "../../docs/screenshot.png" });
});
