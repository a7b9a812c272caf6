import { control, expect, test } from "./fixtures";
import { fenced, WIDGETS } from "./samples";

const numbered = (name: string, count: number) =>
  Array.from({ length: count }, (_, index) => `${name} ${index}`);

test("a chat is pinned, renamed, archived and deleted, and the focus follows", async ({
  chat,
  page,
  user,
}) => {
  const list = page.getByRole("navigation").locator("h2, a");
  const row = (name: string) => chat.rows.filter({ hasText: name });
  const id = await user.seed("Older", "Hello");
  await user.seed("Newer");
  await chat.open(`/chat/${id}`);
  await expect(page).toHaveTitle("Older · Breeze");

  await chat.choose("Options for Older", "Pin");
  await expect(list).toHaveText(["Pinned", "Older", "Recent", "Newer"]);
  await expect(row("Older")).toBeFocused();
  await chat.choose("Options for Older", "Unpin");
  await expect(list).toHaveText(["Recent", "Newer", "Older"]);
  await expect(row("Older")).toBeFocused();
  await chat.choose("Options for Older", "Rename");
  await page.getByLabel("Title").fill("  Renamed ");
  await page.keyboard.press("Enter");
  await expect(row("Renamed")).toBeFocused();
  await expect(page).toHaveTitle("Renamed · Breeze");

  await chat.choose("Options for Renamed", "Archive");
  await expect(row("Newer")).toBeFocused();
  await chat.button("Archived").click();
  await expect(list).toHaveText(["Archived", "Renamed"]);
  await chat.choose("Options for Renamed", "Unarchive");
  await expect(list).toHaveText(["Recent", "Newer", "Renamed"]);
  await expect(row("Renamed")).toBeFocused();

  await chat.choose("Options for Renamed", "Delete");
  await chat.button("Cancel").click();
  await expect(chat.button("Options for Renamed")).toBeFocused();
  await chat.choose("Options for Renamed", "Delete");
  await chat.button("Delete").click();
  await expect(page).toHaveURL("/");
  await expect(row("Newer")).toBeFocused();
  expect(await user.api("GET", "/conversations")).toHaveLength(1);
});

test("300 chats are few tab stops, and the open one is in view", async ({ chat, page, user }) => {
  const id = await user.seed("Oldest", "Hello");
  await control("fill", { user: user.id, chats: numbered("Chat", 300) });
  await chat.open(`/chat/${id}`);
  const oldest = chat.rows.filter({ hasText: "Oldest" });
  await expect(oldest).toBeInViewport();
  expect(await chat.rows.count()).toBeLessThan(60);

  await chat.button("Search chats").press("Tab");
  await expect(oldest).toBeFocused();
  await page.keyboard.press("ArrowUp");
  await expect(page.locator(":focus")).toHaveText("Chat 0");
  await page.keyboard.press("Home");
  await expect(page.locator(":focus")).toHaveText("Chat 299");
  await expect(page.locator(":focus")).toBeInViewport();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  await expect(page.locator(".account")).toBeFocused();
  await page.getByRole("link", { name: "Skip to the message box" }).press("Enter");
  await expect(chat.input).toBeFocused();
});

test("a long chat opens at its end, and loads the rest in place", async ({ chat, page, user }) => {
  const id = await user.seed("Long", ...numbered("Message", 130));
  const [first] = await Promise.all([
    page.waitForResponse(/\/messages\?/),
    chat.open(`/chat/${id}`),
  ]);
  expect(await first.json()).toHaveLength(40);
  await expect(page.getByText("Message 129")).toBeInViewport();

  const [older] = await Promise.all([
    page.waitForResponse(/cursor/),
    page.locator(".thread").evaluate((box) => box.scrollTo(0, 0)),
  ]);
  await older.finished();
  await expect(page.getByText("Message 88")).toBeAttached();
  await expect(page.getByText("Message 90")).toBeInViewport();
  await expect(async () => {
    await page.locator(".thread").evaluate((box) => box.scrollTo(0, 0));
    await expect(page.getByText("Message 0")).toBeInViewport({ timeout: 500 });
  }).toPass();
  await chat.send("One more");
  await expect(page.getByText("One more")).toBeInViewport();
});

test("search is paged and grouped by chat, with plain, marked snippets", async ({
  chat,
  page,
  user,
}) => {
  await user.seed(
    "The oldest",
    "Where?",
    "## Winds\n\nThe **Mistral** is [cold](https://example.com).",
  );
  await user.seed("Many", ...numbered("mistral", 25));
  await page.keyboard.press("Control+k");
  await chat.dialog.getByRole("textbox").fill("absent");
  await expect(chat.dialog).toContainText("Nothing matches.");
  await chat.dialog.getByRole("textbox").fill("MISTRAL");
  await chat.button("More results").click();
  const groups = chat.dialog.getByRole("group");
  await expect(groups.locator("strong")).toHaveText(["Many", "The oldest"]);
  await expect(groups.first().locator(".hit")).toHaveCount(25);
  await expect(groups.last().locator(".hit")).toHaveText("Winds The Mistral is cold.");
  await expect(groups.last().locator("mark")).toHaveText("Mistral");

  await user.seed("Chart", "Show", fenced({ title: "Sirocco", x: ["May", "June"], unit: "kn" }));
  await chat.dialog.getByRole("textbox").fill("sirocco");
  await expect(groups.locator(".hit")).toHaveText(["Sirocco May June kn"]);
});

test("Enter opens the first hit on its word, also a second time", async ({ chat, page, user }) => {
  const long = `${"Filler.\n\n".repeat(60)}Is C++ & the Pastéis cold?${"\n\nFiller.".repeat(60)}`;
  await user.seed("Sailing", "Tell me", long, ...numbered("Later", 100));
  for (let time = 0; time < 2; time++) {
    await page.keyboard.press("Control+k");
    await chat.dialog.getByRole("textbox").fill("c++ PASTEIS");
    await page.keyboard.press("Enter");
    await expect(chat.dialog).toBeHidden();
    await expect(page.getByText("Is C++")).toBeInViewport();
    await expect
      .poll(() => page.evaluate(() => [...(CSS.highlights.get("found") ?? [])].map(String)))
      .toEqual(["C++", "Pastéis"]);
    await chat.button("Go to the end").click();
    await expect(page.getByText("Later 99")).toBeInViewport();
  }
});

test("a hit's address lands below a chart that is drawn late, and lets the user scroll on", async ({
  chat,
  page,
  user,
}) => {
  const reply = `${fenced(...WIDGETS)}\n\nThe needle.${"\n\nFiller.".repeat(30)}`;
  const id = await user.seed("Charts", ...numbered("Early", 21), reply, ...numbered("Later", 60));
  const [hit] = (await user.api("GET", "/conversations/search?q=needle")).messages;
  await chat.open(`/chat/${id}?message=${hit.messageId}&q=needle`);
  await expect(page.locator(".recharts-sector").first()).toBeAttached();
  await expect(page.getByText("The needle.")).toBeInViewport();
  await page.locator(".thread").hover();
  await page.mouse.wheel(0, 3000);
  await expect(page.getByText("The needle.")).not.toBeInViewport();
});

test("an unknown address has a page with a way back", async ({ chat, page }) => {
  expect((await page.goto("/no/such/page"))!.status()).toBe(404);
  await expect(page).toHaveTitle("Page not found · Breeze");
  await page.getByRole("link", { name: "Go to your chats" }).click();
  await expect(chat.input).toBeVisible();
});

test("the theme follows the system until one is chosen", async ({ chat, page }) => {
  const [light, dark] = ["rgb(253, 254, 254)", "rgb(18, 23, 26)"];
  const body = page.locator("body");
  await expect(body).toHaveCSS("background-color", light);
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(body).toHaveCSS("background-color", dark);
  await chat.button("Switch theme").click();
  await expect(body).toHaveCSS("background-color", light);
  await page.reload();
  await expect(body).toHaveCSS("background-color", light);
});
