// On real Ollama with real models: see real.py.
import { control, expect as base, test, withoutChance } from "./fixtures";
import { sample } from "./samples";

const expect = base.configure({ timeout: 120_000 });
test.describe.configure({ timeout: 600_000 });

test.beforeEach(async ({ chat, page, allowed }) => {
  const site = await control("real_site");
  allowed.push(site);
  await chat.open(site);
  await withoutChance(page);
});

test("Stop ends a real reply, keeps its text, and frees the model", async ({ chat, page }) => {
  const text = chat.reply.locator(".markdown");
  // However fast the machine, and whatever the model says, it cannot end before it is stopped.
  const schema = { type: "array", minItems: 1000, items: { type: "string" } };
  const response_format = { type: "json_schema", json_schema: { name: "story", schema } };
  await withoutChance(page, { response_format });
  await chat.send("Write a very long story about a lighthouse keeper, sentence by sentence.");
  await expect(text).toContainText(/(\S+\s+){5}/);
  await chat.button("Stop").click();
  await expect(chat.reply).toContainText("Stopped");
  const kept = await text.innerText();
  await page.reload();
  await expect(text).toHaveText(kept, { useInnerText: true });
  await page.getByRole("link", { name: "New chat", exact: true }).click();
  await withoutChance(page);
  await chat.send("What is the capital of France?");
  await expect(chat.reply).toContainText(/Paris.*tokens/s);
});

test("a thinking model thinks again when regenerated after a reload", async ({ chat, page }) => {
  await chat.button("Think").click();
  await chat.send("Name the capital of France. Then say one thing about it.");
  await expect(chat.button("Regenerate")).toBeEnabled();
  await expect(chat.reply.locator("details")).toContainText("Paris");
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await chat.button("Regenerate").click();
  await expect(chat.reply).toContainText(/2\/2.*thinker/);
  await expect(chat.reply.locator("details")).toContainText("Paris");
  await expect(chat.reply.locator("> .markdown")).toContainText(/\w/);
  await chat.button("Previous version").click();
  await expect(chat.reply).toContainText(/^ *Reasoning.*1\/2/s);
});

test("a model sees a photo, and still sees it in a follow-up", async ({ chat, page }) => {
  await page.locator("[type=file]").setInputFiles(sample("circle.heic"));
  await expect(page.getByAltText("circle.heic")).toBeVisible();
  await chat.send("What shape is this? Answer in one word.");
  await expect(chat.button("Regenerate")).toBeEnabled();
  await expect(chat.reply).toContainText(/circle.*smolvlm/is);
  await expect(chat.reply).not.toContainText(/green/i);
  await chat.send("What colour is it?");
  await expect(chat.replies.nth(1)).toContainText(/green.*smolvlm/is);
});
