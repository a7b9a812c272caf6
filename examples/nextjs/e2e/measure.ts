// `npm run measure`: how fast the site is with a long chat and a long sidebar.
import { loadavg } from "node:os";

import type { Page } from "@playwright/test";

import { control, expect, test } from "./fixtures";

const COUNT = 2000;
const RUNS = 5;
const TYPED = "The quick brown fox jumps over the lazy dog. ".repeat(3);
const reply = (number: number) =>
  `## Reply ${number}\n\n${"A sentence of **ordinary** length, with `code` in it. ".repeat(10)}\n\n- one\n- two\n\n~~~python\ndef f(x):\n    return x + ${number}\n~~~`;

const percentile = (values: number[], share: number) =>
  Math.round(values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)]!);

/** Milliseconds from the start of a page load to the first frame that shows the selector's text. */
async function opening(page: Page, path: string, selector: string, text: string) {
  const times = [];
  await page.addInitScript(
    ([path, selector, text]) => {
      const shown = (element: Element) => {
        const { top, bottom } = element.getBoundingClientRect();
        return (
          element.textContent!.includes(text!) &&
          bottom > 0 &&
          top < innerHeight &&
          element.checkVisibility({ visibilityProperty: true })
        );
      };
      const look = () =>
        [...document.querySelectorAll(selector!)].some(shown)
          ? performance.mark("shown")
          : requestAnimationFrame(look);
      if (location.pathname === path) look();
    },
    [path, selector, text],
  );
  for (let run = 0; run < RUNS; run++) {
    await page.goto(path);
    const time = await page.waitForFunction(
      () => performance.getEntriesByName("shown")[0]?.startTime,
      null,
      { polling: 200 },
    );
    times.push((await time.jsonValue())!);
  }
  return times;
}

/** Milliseconds from each key press to the end of the frame that follows it. */
async function typing(page: Page) {
  const delays = await page.evaluateHandle(() => {
    const delays: number[] = [];
    addEventListener("keydown", ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - timeStamp))),
    );
    return delays;
  });
  await page.getByRole("textbox", { name: "Message" }).pressSequentially(TYPED, { delay: 30 });
  return delays.jsonValue();
}

test("a long chat and a long sidebar", async ({ page, user }) => {
  test.setTimeout(600_000);
  const rows: string[] = [];
  async function measure(name: string, path: string, selector: string, text: string) {
    const opens = await opening(page, path, selector, text);
    const keys = await typing(page);
    expect(keys.length).toBeGreaterThan(TYPED.length / 2);
    rows.push(
      `| ${name} | ${percentile(opens, 0.5)} | ${percentile(opens, 1)} | ${percentile(keys, 0.5)} | ${percentile(keys, 0.95)} |`,
    );
  }
  const texts = Array.from({ length: COUNT }, (_, index) =>
    index % 2 ? reply(index) : `Question ${index}?`,
  );
  await measure(
    "2 messages",
    `/chat/${await user.seed("Short", ...texts.slice(0, 2))}`,
    ".reply",
    "Reply 1",
  );
  await measure(
    "2,000 messages",
    `/chat/${await user.seed("Long", ...texts)}`,
    ".reply",
    `Reply ${COUNT - 1}`,
  );
  await control("fill", { user: user.id, chats: texts.map((_, index) => `Chat ${index}`) });
  await measure("2,000 chats", "/", "nav a", `Chat ${COUNT - 1}`);

  console.log("| With | Opens, median ms | Slowest | Key to frame, median ms | 95th percentile |");
  console.log(
    `|---|---|---|---|---|\n${rows.join("\n")}\n\nLoad average: ${loadavg()[0]!.toFixed(1)}`,
  );
});
