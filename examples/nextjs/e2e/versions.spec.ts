import { control, DEFAULT_REPLY, expect, script, test } from "./fixtures";

test("an edit is a new version, and the old one keeps what followed it", async ({ chat, page }) => {
  const texts = chat.questions.locator("p");
  await chat.ask("First");
  await chat.ask("Second");
  await script("The new answer.", { holds: [0] });
  await chat.button("Edit").first().click();
  await page.keyboard.type(", reworded\n");
  await expect(chat.input).toBeFocused();
  await expect(texts).toHaveText(["First, reworded"]);
  await expect(chat.button("Stop")).toBeEnabled();
  await page.reload();
  await expect(chat.button("Stop")).toBeEnabled();
  await control("release");
  await expect(chat.replies).toHaveText([/^The new answer\./]);
  await chat.finished();
  await expect(chat.questions).toHaveText(["First, reworded2/2"]);

  await chat.button("Previous version").click();
  await expect(texts).toHaveText(["First", "Second"]);
  await expect(chat.button("Previous version")).toBeFocused();
  await page.reload();
  await expect(chat.questions).toHaveText(["First1/2", "Second"]);
});

test("any reply is regenerated, and stays if the new one fails at once", async ({ chat }) => {
  await chat.ask("Why?");
  await chat.ask("And then?");
  await script("A second try.");
  await chat.button("Regenerate").first().click();
  await expect(chat.input).toBeFocused();
  await expect(chat.replies).toHaveText([/^A second try\.2\/2/]);
  await chat.finished();
  await script("");
  await chat.button("Regenerate").click();
  await expect(chat.toast).toBeVisible();
  await expect(chat.replies).toHaveText([/^A second try\.2\/2/]);
  await chat.button("Previous version").click();
  await expect(chat.replies).toContainText([DEFAULT_REPLY, DEFAULT_REPLY]);
  await expect(chat.questions).toHaveText(["Why?", "And then?"]);
});
