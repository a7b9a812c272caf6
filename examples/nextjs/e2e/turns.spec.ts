import { chatOn, control, DEFAULT_REPLY, DEFAULT_TITLE, expect, script, test } from "./fixtures";

test("a first message makes a conversation, streams its reply and gets a title", async ({
  chat,
}) => {
  await script("Привет, streamed 世界 ends here.", { holds: [0, 2] });
  await script(DEFAULT_TITLE, { kind: "title", holds: [0] });
  await chat.send("Say hello");
  await expect(chat.questions).toHaveText("Say hello");
  await expect(chat.reply.getByRole("status")).toBeVisible();
  await control("release");
  await expect(chat.reply).toContainText("Привет, streamed");
  await expect(chat.reply).not.toContainText("世界");
  await control("release");
  await chat.finished();
  await expect(chat.reply).toContainText("Привет, streamed 世界 ends here.");
  await expect(chat.reply).toContainText("phi4-mini:3.8b · 5 tokens");
  await expect(chat.rows).toHaveText("New Chat");
  await control("release");
  await expect(chat.rows).toHaveText(DEFAULT_TITLE);
});

test("the question shows before the server has answered anything", async ({ chat, page }) => {
  await page.route("/api/conversations", () => {});
  await chat.input.fill("At once");
  await chat.input.press("Enter");
  await expect(chat.questions).toHaveText("At once");
});

test("stop keeps the text so far, also after a reload", async ({ chat, page }) => {
  await script("One two three four", { holds: [2] });
  await chat.send("Count");
  await expect(chat.reply.locator(".markdown")).toHaveText("One two");
  await chat.button("Stop").click();
  await expect(chat.reply).toContainText("Stopped");
  await page.reload();
  await expect(chat.reply).toContainText(/^One twoStopped/);
  await chat.ask("Go on");
  await expect(chat.reply).toContainText(DEFAULT_REPLY);
});

test("Escape stops a reply that has not begun", async ({ chat }) => {
  await script("Never", { holds: [0] });
  await chat.send("Wait");
  await expect(chat.button("Stop")).toBeEnabled();
  await chat.input.press("Escape");
  await expect(chat.reply).toContainText("Stopped");
});

test("a reply carries on after a reload, and after a visit to another page", async ({
  chat,
  page,
}) => {
  await script("One two three four five six", { holds: [2, 4] });
  await chat.send("Count");
  await expect(chat.reply.locator(".markdown")).toHaveText("One two");
  await page.reload();
  await expect(chat.reply.locator(".markdown")).toHaveText("One two");
  await control("release");
  await expect(chat.reply.locator(".markdown")).toHaveText("One two three four");
  await page.getByRole("link", { name: "New chat", exact: true }).click();
  await expect(chat.replies).toHaveCount(0);
  await page.goBack();
  await expect(chat.button("Stop")).toBeEnabled();
  await control("release");
  await chat.finished();
  await expect(chat.reply.locator(".markdown")).toHaveText("One two three four five six");
  expect(await control("seen")).toHaveLength(1);
});

test("a reply carries on when the gateway dies and returns", async ({ chat }) => {
  await script("One two three four", { holds: [2] });
  await chat.send("Count");
  await expect(chat.reply.locator(".markdown")).toHaveText("One two");
  await control("kill_gateway");
  await expect(chat.reply.getByRole("status")).toHaveText("Reconnecting");
  await control("release");
  await control("revive_gateway");
  await chat.finished();
  await expect(chat.reply.locator(".markdown")).toHaveText("One two three four");
});

test("a reply that the model cuts short keeps its text and says so", async ({ chat, page }) => {
  await script("Half of a", { finish: null });
  await chat.ask("Tell me");
  await expect(chat.reply.getByRole("alert")).toBeVisible();
  await page.reload();
  await expect(chat.reply).toContainText("Half of a");
  await expect(chat.reply.getByRole("alert")).toBeVisible();
});

test("a message that cannot be sent returns to the composer", async ({ chat, page }) => {
  await chat.ask("First");
  await page.context().setOffline(true);
  await chat.send("Do not lose me");
  await expect(chat.toast).toContainText("cannot be reached");
  await expect(chat.input).toHaveValue("Do not lose me");
  await expect(chat.questions).toHaveText(["First"]);
});

test("a reply catches up after minutes offline", async ({ chat, page }) => {
  await page.clock.install();
  await chat.open("/");
  await script("One two three four", { holds: [2] });
  await chat.send("Count");
  await expect(chat.reply).toContainText("One two");
  await page.context().setOffline(true);
  // The first step outlasts the wait for a heartbeat, which still comes by the real clock.
  await page.clock.fastForward(31_000);
  for (let step = 0; step < 30; step++) await page.clock.fastForward(3000);
  await expect(chat.reply.getByRole("status")).toHaveText("Reconnecting");
  await control("release");
  await page.context().setOffline(false);
  await chat.finished();
  await expect(chat.reply.locator(".markdown")).toHaveText("One two three four");
  await expect(chat.reply.getByRole("alert")).toHaveCount(0);
});

test("a load that failed can be tried again", async ({ chat, page, user }) => {
  const id = await user.seed("Old", "Hello");
  await page.route("/api/conversations**", (route) =>
    route.fulfill({ status: 429, json: { error: "Too many." } }),
  );
  await page.route("/api/conversations/**", (route) =>
    route.fulfill({ status: 429, json: { error: "Too many." } }),
  );
  await chat.open(`/chat/${id}`);
  await expect(chat.button("Try again")).toHaveCount(2);
  await page.unrouteAll();
  await chat.button("Try again").last().click();
  await expect(chat.questions).toHaveText("Hello");
  await chat.button("Try again").click();
  await expect(chat.rows).toHaveText("Old");
});

test("a streaming chat is whole after ten minutes elsewhere", async ({ chat, page, user }) => {
  await page.clock.install();
  await chat.open(`/chat/${await user.seed("Old", "Earlier", "Yes")}`);
  await script("One two three four", { holds: [2, 3] });
  await chat.send("Count");
  await expect(chat.reply).toContainText("One two");
  await page.getByRole("link", { name: "New chat" }).click();
  await expect(chat.replies).toHaveCount(0);
  await page.clock.fastForward("10:00");
  await control("release");
  await chat.rows.click();
  await expect(chat.questions).toHaveText(["Earlier", "Count"]);
  await expect(chat.reply).toContainText("One two three");
});

test("Stop works while six tabs have a reply running", async ({ context, user }) => {
  const chats = [];
  for (let tab = 0; tab < 6; tab++) {
    const chat = chatOn(await context.newPage());
    await chat.open(`/chat/${await user.seed(`Tab ${tab}`)}`);
    await script("One two three", { holds: [1] });
    await chat.send("Count");
    await expect(chat.button("Stop")).toBeEnabled();
    chats.push(chat);
  }
  for (const chat of [chats[5]!, chats[0]!]) {
    await chat.button("Stop").click();
    await expect(chat.reply).toContainText("Stopped");
  }
  await control("reset");
  await chats[1]!.finished();
});

test("the badge tells when MongoDB is down", async ({ chat, page }) => {
  const badge = page.locator(".health");
  await page.clock.install();
  await chat.open("/");
  await expect(badge).toHaveText("Ready");
  await control("kill_database");
  await page.clock.fastForward(15_000);
  await expect(badge).toHaveText("Unavailable", { timeout: 40_000 });
  await control("revive_database");
  await expect(badge).toHaveText("Ready");
});

test("a chat that is deleted elsewhere leaves the screen", async ({ chat, page, user }) => {
  const [inTab, onDevice] = [await user.seed("One", "Hello"), await user.seed("Two", "Hello")];
  await page.clock.install();
  await chat.open(`/chat/${inTab}`);
  const other = chatOn(await page.context().newPage());
  await other.open("/");
  await other.choose("Options for One", "Delete");
  await other.button("Delete").click();
  await expect(page.getByText("This chat cannot be opened")).toBeVisible();
  await expect(chat.rows).toHaveText(["Two"]);

  await chat.rows.click();
  await expect(chat.questions).toHaveText("Hello");
  await user.api("DELETE", `/conversations/${onDevice}`);
  await page.clock.fastForward(30_000);
  await expect(chat.questions).toHaveCount(0);
  await expect(chat.rows).toHaveCount(0);
});
