import { control, expect, script, test } from "./fixtures";
import { AWKWARD, COUNTRIES, fenced, WIDGETS } from "./samples";

test("all six types of widget are drawn from their data", async ({ chat, page }) => {
  const widget = (name: string) => page.getByRole("figure", { name, exact: true });
  await script(`Here they are.\n\n${fenced(...WIDGETS)}`);
  await page.getByRole("combobox", { name: "Widgets" }).selectOption("on");
  await chat.ask("Show everything");

  await expect(widget("Bar").locator(".recharts-bar-rectangle")).toHaveCount(6);
  await expect(widget("Bar")).toContainText("$0");
  await expect(widget("Line").locator(".recharts-line-dot")).toHaveCount(2);
  await expect(widget("Area").locator(".recharts-area-area")).toHaveCount(2);
  await expect(widget("Pie").locator(".recharts-sector")).toHaveCount(2);
  await expect(widget("Pie").getByRole("listitem")).toHaveText(["Wind · 60%", "Solar · 40%"]);
  await expect(widget("Metrics").locator("dd")).toHaveText(["12,500", "+8%", "2019", "0"]);
  await expect(widget("Card")).toHaveText("TipCard<b>Text</b>End");
  await expect(widget("Comparison").getByRole("row", { name: "Export No Yes" })).toBeVisible();

  const cities = widget("Table").locator("td:first-child");
  await chat.button("Knots").click();
  await expect(cities).toHaveText(["Lima", "Cádiz", "Perth"]);
  await chat.button("Knots").click();
  await expect(cities).toHaveText(["Perth", "Cádiz", "Lima"]);

  await expect(widget("First")).toBeVisible();
  await page.getByRole("tab", { name: "One" }).press("ArrowRight");
  await expect(widget("Second").locator(".recharts-bar-rectangle")).toHaveCount(2);
  await expect(widget("First")).toBeHidden();
});

test("a broken widget that another client stored shows as code", async ({ chat, user }) => {
  const broken = fenced({ type: "metrics", items: "none" });
  await chat.open(`/chat/${await user.seed("Old", "Show", broken)}`);
  await expect(chat.reply.locator("pre")).toHaveText('{"type":"metrics","items":"none"}');
});

test("a widget that is still being written shows that it is", async ({ chat }) => {
  await script(`Here it is.\n\n${fenced(WIDGETS[0]!)}`, { holds: [5] });
  await chat.send("Chart it");
  await expect(chat.reply.getByRole("status")).toHaveText("Still writing");
  await control("release");
  await expect(chat.reply.getByRole("figure")).toBeVisible();
  await expect(chat.reply.getByRole("status")).toHaveCount(0);
});

test("amounts sort as amounts, and codes are not grouped", async ({ chat, user }) => {
  const ascending = {
    Price: ["-$5", "$80", "$1,200", "$1.5M"],
    Share: ["-12%", "2.25%", "2.5%", "10%"],
    Euros: ["9,50 €", "80 €", "1.200,00 €", "n/a"],
    ZIP: [10001, 60601, 90210, 94105],
  };
  const columns = Object.keys(ascending).map((key) => ({ key, label: key }));
  const rows = [2, 0, 3, 1].map((row) =>
    Object.fromEntries(Object.entries(ascending).map(([key, all]) => [key, all[row]])),
  );
  await chat.open(
    `/chat/${await user.seed("Table", "Show", fenced({ type: "table", sortable: true, columns, rows }))}`,
  );
  for (const [index, [name, values]] of Object.entries(ascending).entries()) {
    await chat.button(name).click();
    await expect(chat.reply.locator(`td:nth-child(${index + 1})`)).toHaveText(values.map(String));
  }
});

test("awkward figures are drawn right at 390 px", async ({ chat, page, user }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  await chat.open(`/chat/${await user.seed("Charts", "Show", fenced(...AWKWARD))}`);
  const widget = (name: string) => page.getByRole("figure", { name, exact: true });
  const ticks = (name: string) => widget(name).locator(".recharts-cartesian-axis-tick-value");

  await expect(ticks("Eight").filter({ hasText: /[a-z]/ })).toHaveText(COUNTRIES.slice(0, 8));
  await expect(widget("Ten").locator(".recharts-sector")).toHaveCount(10);
  const fills = await widget("Ten")
    .locator(".recharts-sector")
    .evaluateAll((all) => all.map((each) => getComputedStyle(each).fill));
  expect(new Set(fills).size).toBe(10);
  await expect(widget("Negative").locator(".recharts-bar-rectangle")).toHaveCount(2);
  await expect(ticks("Millions").filter({ hasText: "M" }).first()).toBeVisible();
  await expect(widget("Millions")).not.toContainText("K M");

  const dots = widget("Rate").locator(".recharts-line-dot");
  await expect(dots).toHaveCount(2);
  const heights = await dots.evaluateAll((all) =>
    all.map((each) => Number(each.getAttribute("cy"))),
  );
  expect(heights[0]! - heights[1]!).toBeGreaterThan(80);
  await expect(widget("Figures").locator("dd")).toHaveText([
    "$1,234,567.89",
    "$9,876,543.21",
    "90210",
  ]);
  for (const figure of await widget("Figures").locator("dd").all()) {
    expect((await figure.boundingBox())!.height).toBeLessThan(40);
  }
});
