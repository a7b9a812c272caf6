import { api, control, DEFAULT_REPLY, expect, fillLogin, script, test } from "./fixtures";
import { file, sample } from "./samples";

test.use({ timezoneId: "Asia/Tokyo" });

test("Markdown is rendered, and code is highlighted and can be copied", async ({ chat, page }) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  const code = "def f():\n    return 1";
  await script(
    `## Plan\n\n- **bold**\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n\`\`\`python\n${code}\n\`\`\``,
  );
  await chat.ask("Show me");
  await expect(chat.reply.getByRole("heading")).toHaveText("Plan");
  await expect(chat.reply.locator("li strong")).toHaveText("bold");
  await expect(chat.reply.getByRole("cell")).toHaveText(["1", "2"]);
  await expect(chat.reply.locator(".hljs-keyword")).toHaveText(["def", "return"]);
  await chat.button("Copy code").click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(code);
});

test("model text never becomes HTML or loads an image", async ({ chat, baseURL }) => {
  const html = `<b>bold</b> <img src="${baseURL}/icon.svg">`;
  await script(`${html}\n\n![a cat](${baseURL}/icon.svg) [run](javascript:void(0))`);
  await chat.ask("<i>plain</i>");
  await expect(chat.questions).toHaveText("<i>plain</i>");
  await expect(chat.reply).toContainText("<b>bold</b> <img");
  await expect(chat.reply.locator("img, b, [href^=javascript]")).toHaveCount(0);
  await expect(chat.reply.getByRole("link", { name: "Image: a cat" })).toBeVisible();
});

test("reasoning shows while the model thinks, then folds", async ({ chat }) => {
  await script("Four.", { reasoning: "Add two and two.", holds: [4] });
  await chat.button("Think").click();
  await chat.send("2 + 2?");
  const thought = chat.reply.getByText("Add two and two.");
  await expect(thought).toBeVisible();
  await control("release");
  await chat.finished();
  await expect(thought).toBeHidden();
  await chat.reply.getByText("Reasoning").click();
  await expect(thought).toBeVisible();
  await expect(chat.reply).toContainText("qwen3:8b");
});

test("a search shows its status, and citations link to the sources", async ({ chat, page }) => {
  await script("", { kind: "acquire", tool_calls: [["web_search", { query: "sea breeze" }]] });
  await control("hold_search");
  await script("Land warms [1], then cools [1, 2]. Not `a[1]`, nor [7].");
  await chat.send("What is the latest on sea breezes?");
  await expect(chat.reply.getByRole("status")).toHaveText("Searching the web");
  await control("release");
  await chat.finished();
  await expect(chat.reply.getByRole("link", { name: /^Source / })).toHaveText(["1", "1", "2"]);
  await page.reload();
  const second = chat.reply.getByRole("link", { name: "Source 2" });
  await expect(second).toHaveAttribute("href", "https://example.org/land");
  const sources = chat.reply.getByRole("list", { name: "Sources" }).getByRole("link");
  await expect(sources).toContainText(["Sea breeze", "Land breeze"]);
});

test("the switches, the model and the time zone reach the server", async ({ chat, page }) => {
  const sent: unknown[] = [];
  page.on("request", (request) => {
    if (request.url().includes("/api/chat")) sent.push(request.postDataJSON());
  });
  await chat.ask("auto");
  await chat.choose("Model: Automatic", /^qwen2\.5:7b/);
  for (const mode of ["on", "off"]) {
    await chat.button("Think").click();
    await page.getByRole("combobox", { name: "Search" }).selectOption(mode);
    await page.getByRole("combobox", { name: "Widgets" }).selectOption(mode);
    await chat.ask(mode);
    // With Search on, it searches though the model would not have.
    await expect(chat.reply.getByRole("list", { name: "Sources" })).toHaveCount(
      mode === "on" ? 1 : 0,
    );
  }
  await expect(chat.reply).toContainText("qwen2.5:7b");
  expect(sent).toMatchObject([
    { thinking: false, genui: "auto", web_search: "auto", model: "", timezone: "Asia/Tokyo" },
    { thinking: true, genui: "on", web_search: "always", model: "qwen2.5:7b" },
    { thinking: false, genui: "off", web_search: false },
  ]);
});

test("a user's and a chat's instructions reach the model", async ({ chat, page }) => {
  await chat.account("Settings");
  await page.getByLabel("Instructions for all").fill("Use metric units.");
  await chat.button("Save").click();
  await expect(chat.dialog.getByRole("status")).toHaveText("Saved.");
  await page.keyboard.press("Escape");
  for (const [before, text] of [
    ["", "Answer in Welsh."],
    ["Answer in Welsh.", "Answer in Basque."],
  ]) {
    await chat.button("Instructions for this chat").click();
    await expect(chat.dialog.getByRole("textbox")).toHaveValue(before!);
    await chat.dialog.getByRole("textbox").fill(text!);
    await chat.button("Save").click();
    await expect(chat.dialog).toBeHidden();
    await chat.ask("How far?");
    const { content } = (await control("seen")).at(-1).messages[0];
    expect(content).toContain("Use metric units.");
    expect(content).toContain(text);
  }
});

test("a chat is read ahead when it is opened, when typing begins, and after a paste", async ({
  chat,
  page,
  user,
}) => {
  const id = await user.seed("Old", "A long story", "Indeed");
  const prepared = () => page.waitForResponse(`/api/conversations/${id}/prepare`);
  const [opened] = await Promise.all([prepared(), chat.open(`/chat/${id}`)]);
  const [typed] = await Promise.all([prepared(), chat.input.fill("And")]);
  const paste = "A long text. ".repeat(50);
  const [pasted] = await Promise.all([prepared(), chat.input.fill(paste)]);
  const calls = [opened, typed, pasted];
  expect(calls.map((call) => call.status())).toEqual([202, 202, 202]);
  const drafts = calls.map((call) => call.request().postDataJSON().message);
  expect(drafts).toEqual([undefined, undefined, paste]);
});

test("advice for an operator is shown only to an administrator", async ({ chat, page, user }) => {
  // The model that sees cannot think, which a setting would mend.
  await chat.button("Think").click();
  await page.locator("[type=file]").setInputFiles(sample("circle.png"));
  await chat.ask("What is this?");
  const [, reply] = await user.api(
    "GET",
    `${new URL(page.url()).pathname.replace("chat", "conversations")}/messages`,
  );
  const [{ message, hint }] = reply.warnings;
  await expect(chat.reply.getByRole("note")).toHaveText(message);
  await api("PATCH", `/admin/users/${user.id}`, undefined, { role: "admin" });
  await page.reload();
  await expect(chat.reply.getByRole("note")).toHaveText(`${message} ${hint.replaceAll("`", "")}`);
});

test("refusals are worded for the person chatting", async ({ chat, page, user }) => {
  const apiWords = /base64|data URL|\bid\b|\w_\w|`/;
  await page.locator("[type=file]").setInputFiles(file("photo.png", "\0\0 not a picture"));
  await expect(chat.toast).toContainText("photo.png");
  await expect(chat.toast).not.toContainText(apiWords);

  await chat.ask("Hello");
  await api("PATCH", `/admin/users/${user.id}`, undefined, { tokensPerDay: 0 });
  // The orchestrator learns of a new limit a moment later.
  const json = { model: "breeze", messages: [{ role: "user", content: "Hello" }] };
  await expect
    .poll(() => user.api("POST", "/v1/chat/completions", json))
    .toMatchObject({ error: { code: "quota_exceeded" } });
  await chat.send("One more");
  await expect(chat.toast).toContainText(/tokens|limit/);
  await expect(chat.toast).not.toContainText(apiWords);
  await expect(chat.input).toHaveValue("One more");
});

test("Copy works on plain HTTP", async ({ chat, page, user, allowed, baseURL }) => {
  const site = baseURL!.replace("127.0.0.1", "breeze.test");
  allowed.push(site);
  await page.goto(`${site}/login`);
  await fillLogin(page, user);
  await chat.ask("Hello");
  expect(await page.evaluate(() => isSecureContext)).toBe(false);
  await chat.button("Copy reply").click();
  await chat.input.press("Control+v");
  await expect(chat.input).toHaveValue(DEFAULT_REPLY);
});
