import type { Locator } from "@playwright/test";

import { control, expect, hold, script, test } from "./fixtures";
import { file, sample } from "./samples";

const PHOTO = sample("circle.png");

function hand(target: Locator, how: "paste" | "drop", { name, buffer }: typeof PHOTO) {
  return target.evaluate(
    (element, { how, name, bytes }) => {
      const data = new DataTransfer();
      data.items.add(new File([new Uint8Array(bytes)], name));
      const init = { clipboardData: data, dataTransfer: data, bubbles: true, cancelable: true };
      return element.dispatchEvent(
        how === "paste" ? new ClipboardEvent(how, init) : new DragEvent(how, init),
      );
    },
    { how, name, bytes: [...buffer] },
  );
}

const imagesSeen = async () =>
  JSON.stringify((await control("seen")).at(-1).messages).match(/data:image\//g)?.length ?? 0;

test("photos come by button, paste and drop, and are downloaded once", async ({ chat, page }) => {
  await page
    .locator("[type=file]")
    .setInputFiles([sample("circle.heic"), { ...PHOTO, name: "unwanted.png" }]);
  await expect(page.getByAltText("unwanted.png")).toBeVisible();
  await chat.button("Remove unwanted.png").click();
  await hand(chat.input, "paste", { ...PHOTO, name: "pasted.png" });
  // False means that the browser's own handling, which opens the file, was prevented.
  expect(await hand(page.locator(".welcome"), "drop", { ...PHOTO, name: "dropped.png" })).toBe(
    false,
  );
  await expect(page.getByAltText("dropped.png")).toBeVisible();
  await page.reload();
  await chat.button("Remove pasted.png").click();
  await chat.ask("");
  expect(await imagesSeen()).toBe(2);
  for (const name of ["circle.heic", "dropped.png"])
    await expect(page.getByAltText(name)).toHaveJSProperty("naturalWidth", 256);

  let largest = 0;
  page.on("response", async (answer) => {
    if (/preview|content|\/messages\?/.test(answer.url())) {
      const body = await answer.text().catch(() => "");
      largest = Math.max(
        largest,
        answer.url().includes("/messages?") && !body.includes("base64") ? 0 : body.length,
      );
    }
  });
  await chat.ask("And now?");
  expect(largest).toBe(0);

  await page.getByAltText("dropped.png").click();
  await expect(chat.dialog.locator("img")).toHaveJSProperty("width", 256);
  await page.keyboard.press("Escape");
  await chat.button("Edit").first().click();
  await chat.button("Remove dropped.png").click();
  await chat.button("Save").click();
  await expect(chat.questions).toContainText(["2/2"]);
  expect(await imagesSeen()).toBe(1);
  await chat.finished();
  await chat.button("Previous version").click();
  await expect(page.getByAltText("dropped.png")).toHaveJSProperty("naturalWidth", 256);
});

test("images that another client stored inline show, and an edit removes one", async ({
  chat,
  page,
  user,
}) => {
  const id = await user.seed("Old");
  const image = PHOTO.buffer.toString("base64");
  await user.api("POST", `/conversations/${id}/messages`, {
    role: "user",
    content: "Two",
    images: [image, `data:image/png;base64,${image}`],
  });
  await chat.open(`/chat/${id}`);
  await expect(page.getByAltText("Image 2")).toHaveJSProperty("naturalWidth", 256);
  await chat.button("Edit").click();
  await chat.button("Remove Image 2").click();
  await chat.button("Save").click();
  await chat.finished();
  expect(await imagesSeen()).toBe(1);
  await expect(chat.questions.locator("img")).toHaveCount(1);
});

test("a document shows progress, and its citation names the page", async ({ chat, page }) => {
  const { held, release } = hold();
  await page.route("/api/files?*", (route) => held.then(() => route.continue()));
  const report = sample("report.pdf");
  await page.locator("[type=file]").setInputFiles(report);
  await chat.input.fill("When does the wind turn?");
  await expect(page.getByRole("progressbar", { name: "Uploading report.pdf" })).toBeVisible();
  await expect(chat.button("Send")).toBeDisabled();
  release();
  await script("At dusk [2].");
  await chat.ask("When does the wind turn?");
  expect(JSON.stringify(await control("seen"))).toContain("The wind turns at dusk");
  await expect(chat.reply.getByRole("link", { name: "Source 2" })).toHaveAttribute(
    "title",
    /^report\.pdf.*page 2$/,
  );
  await expect(chat.reply.getByRole("list", { name: "Sources" })).toContainText("Page 2");
  const path = await chat.questions.getByRole("link").getAttribute("href");
  expect(await (await page.request.get(path!)).body()).toEqual(report.buffer);
});

test("a file that cannot be read is refused with the reason, and the draft stays", async ({
  chat,
  page,
}) => {
  await chat.input.fill("What is this?");
  await page
    .locator("[type=file]")
    .setInputFiles([file("broken.pdf", "%PDF-1.7 and no more"), PHOTO]);
  await expect(chat.toast).toContainText(/broken\.pdf.*damaged/);
  await expect(page.getByAltText(PHOTO.name)).toBeVisible();
  await expect(chat.input).toHaveValue("What is this?");
});

test("the tools that ran are listed", async ({ chat, page }) => {
  await page
    .locator("[type=file]")
    .setInputFiles(file("sales.csv", "city,knots\nPerth,18\nLima,7\n"));
  await expect(page.getByRole("link", { name: /sales\.csv/ })).toBeVisible();
  await script("", {
    kind: "acquire",
    tool_calls: [["query_table", { sql: "SELECT sum(knots) FROM sales" }]],
  });
  await chat.ask("What is the sum of knots?");
  await page.reload();
  await chat.reply.getByText("Used query table").click();
  await expect(chat.reply.locator("details code")).toContainText("SELECT sum(knots) FROM sales");
});
