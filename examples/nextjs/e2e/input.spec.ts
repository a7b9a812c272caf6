import { DEFAULT_REPLY, DEFAULT_TITLE, control, expect, script, test } from "./fixtures";
import { fenced, WIDGETS } from "./samples";

test("a chat is written, edited and pinned with the keyboard alone", async ({ chat, page }) => {
  const { keyboard } = page;
  await keyboard.type("One");
  await keyboard.press("Shift+Enter");
  await keyboard.type("Two\n");
  await chat.finished();
  expect(await chat.questions.locator("p").innerText()).toBe("One\nTwo");
  await expect(chat.input).toBeFocused();
  await expect(chat.button("Edit")).toBeEnabled();
  await chat.button("Edit").press("Enter");
  await keyboard.press("Escape");
  await expect(chat.button("Edit")).toBeFocused();
  await page.getByRole("link", { name: DEFAULT_TITLE }).press("Tab");
  await keyboard.press("Enter");
  await expect(page.getByRole("menuitem", { name: "Pin" })).toBeFocused();
  await keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "Pinned" })).toBeVisible();
});

test("Escape and Enter belong to an input method while it composes", async ({ chat }) => {
  await script("One two three", { holds: [1] });
  await chat.send("Count");
  await expect(chat.reply).toContainText("One");
  await chat.input.fill("にほ");
  await chat.input.dispatchEvent("keydown", { key: "Escape", isComposing: true });
  await expect(chat.reply.getByRole("status")).toHaveText("Still writing");
  await control("release");
  await chat.finished();
  await expect(chat.reply).toContainText(/^One two three(?!Stopped)/);
  await chat.input.dispatchEvent("keydown", { key: "Enter", isComposing: true });
  await expect(chat.input).toHaveValue("にほ");
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 360, height: 720 }, hasTouch: true, isMobile: true });

  test("Enter breaks the line, buttons fit a finger, and switches have names", async ({
    chat,
    page,
  }) => {
    await chat.input.pressSequentially("One\nTwo");
    await expect(chat.input).toHaveValue("One\nTwo");
    await chat.button("Send").tap();
    await chat.finished();
    for (const control of await page.locator("main :is(button, select):visible").all()) {
      const { width, height } = (await control.boundingBox())!;
      expect(
        Math.min(width, height),
        (await control.getAttribute("aria-label"))!,
      ).toBeGreaterThanOrEqual(44);
    }
    for (const name of ["Think", "Search", "Widgets"]) {
      await expect(page.locator(".switch").getByText(name, { exact: true })).toBeInViewport({
        ratio: 1,
      });
    }
  });

  test("nothing overflows, and the sidebar is a drawer", async ({ chat, page }) => {
    const long = "x".repeat(200);
    await script(
      `${long}\n\n\`\`\`\n${long}\n\`\`\`\n\n\\[${long}_1\\]\n\n${fenced(...WIDGETS)}\n\n${DEFAULT_REPLY}`,
    );
    await chat.ask(long);
    // Their code is loaded only when it is needed.
    for (const late of [".katex", ".recharts-sector"])
      await expect(page.locator(late).first()).toBeAttached();
    await expect(chat.reply.getByText(DEFAULT_REPLY)).toBeInViewport();
    await expect(chat.button("Send")).toBeInViewport({ ratio: 1 });
    for (const box of [page.locator("html"), page.locator(".thread")]) {
      await expect.poll(() => box.evaluate((each) => each.scrollWidth - each.clientWidth)).toBe(0);
    }
    const newChat = page.getByRole("link", { name: "New chat", exact: true });
    await expect(newChat).toBeHidden();
    await chat.button("Conversations").tap();
    await newChat.tap();
    await expect(page).toHaveURL("/");
    await expect(newChat).toBeHidden();
  });
});
