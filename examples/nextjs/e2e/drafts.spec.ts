import { control, DEFAULT_REPLY, expect, script, test } from "./fixtures";

test("drafts and an open edit are kept per chat, through a reload", async ({
  chat,
  page,
  user,
}) => {
  await chat.input.fill("for a new chat");
  await chat.open(`/chat/${await user.seed("Old", "First", "Answer")}`);
  await expect(chat.input).toHaveValue("");
  await chat.input.fill("for the old one");
  await chat.button("Edit").click();
  await page.keyboard.type(", reworded");
  await page.reload();
  await expect(chat.input).toHaveValue("for the old one");
  await expect(page.getByLabel("Edit message")).toHaveValue("First, reworded");
  await page.getByRole("link", { name: "New chat" }).click();
  await expect(chat.input).toHaveValue("for a new chat");
  await page.goBack();
  await expect(chat.input).toHaveValue("for the old one");
});

test("typing carries on whole while a first message makes its chat", async ({ chat, page }) => {
  await page.keyboard.type("First\n");
  let typed = "";
  for (let after = 0; after < 20; after += Number(page.url().includes("/chat/"))) {
    const letter = String(typed.length % 10);
    await page.keyboard.type(letter);
    typed += letter;
  }
  await chat.finished();
  await expect(chat.input).toHaveValue(typed);
  await page.getByRole("link", { name: "New chat", exact: true }).click();
  await expect(chat.input).toHaveValue("");
});

test("an edit that is refused, or whose reply fails, stays open", async ({ chat, page }) => {
  const editor = page.getByLabel("Edit message");
  await chat.ask("First");
  await chat.button("Edit").click();
  await editor.fill("Reworded");
  await page.context().setOffline(true);
  await chat.button("Save").click();
  await expect(chat.toast).toContainText("cannot be reached");
  await expect(editor).toHaveValue("Reworded");
  await expect(chat.input).toHaveValue("");

  await page.context().setOffline(false);
  await script("");
  await chat.button("Save").click();
  await expect(chat.toast).toContainText(/model|reply/);
  await expect(editor).toHaveValue("Reworded");
  await page.reload();
  await expect(editor).toHaveValue("Reworded");
  await expect(chat.replies).toContainText([DEFAULT_REPLY]);

  await script("At last.");
  await chat.button("Save").click();
  await expect(chat.replies).toContainText(["At last."]);
  await expect(chat.questions).toContainText(["Reworded"]);
  await expect(editor).toHaveCount(0);
});

test("a send whose answer was lost is stored and answered once", async ({ chat, page, user }) => {
  const questions = ["The first", "The second"];
  for (const [index, question] of questions.entries()) {
    await page.route("/api/chat*", (route) => route.fetch().then(() => route.abort()), {
      times: 1,
    });
    await chat.input.fill(question);
    await chat.input.press("Enter");
    await expect(chat.toast).toContainText("cannot be reached");
    await expect(chat.input).toHaveValue(question);
    await page.reload();
    await chat.send(question);
    await expect(chat.input).toHaveValue("");
    await chat.finished();
    await expect(chat.questions).toHaveText(questions.slice(0, index + 1));
  }
  expect(await control("seen")).toHaveLength(2);
  expect(await user.api("GET", "/conversations")).toHaveLength(1);
});

test("a double click on Send gives one whole answer", async ({ chat, page }) => {
  await script("One two three", { holds: [1] });
  await chat.input.fill("Count");
  await chat.button("Send").click();
  await expect(chat.button("Stop")).toBeEnabled();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await expect(chat.reply.getByRole("status")).toHaveText("Still writing");
  await control("release");
  await chat.finished();
  await expect(chat.replies).toHaveText([/^One two three(?!Stopped)/]);
});

test("a first message that is refused leaves no chat", async ({ chat, page, user }) => {
  await page.route("/api/chat*", (route) => route.continue({ postData: { message: "" } }));
  await chat.input.fill("Refuse me");
  await chat.input.press("Enter");
  await expect(chat.toast).toBeVisible();
  await expect(chat.input).toHaveValue("Refuse me");
  await expect(page).toHaveURL("/");
  await expect.poll(() => user.api("GET", "/conversations")).toEqual([]);
});

test("switches hold after a reload, and on another device", async ({ chat, page }) => {
  const search = page.getByRole("combobox", { name: "Search" });
  await chat.button("Think").click();
  await search.selectOption("off");
  await page.reload();
  await chat.ask("Why?");
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  await expect(chat.button("Think")).toHaveAttribute("aria-pressed", "true");
  await expect(search).toHaveValue("off");
  await chat.button("Regenerate").click();
  await expect(chat.reply).toContainText(/2\/2.*qwen3:8b/);
  await chat.button("Think").click();
  await search.selectOption("auto");
  await chat.button("Regenerate").click();
  await expect(chat.reply).toContainText(/3\/3.*phi4-mini/);
  await expect(search).toHaveValue("auto");
});
