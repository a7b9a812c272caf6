import type { Locator } from "@playwright/test";

import { expect, script, test } from "./fixtures";
import { fenced } from "./samples";

const raw = String.raw;
const LITERAL = [
  "2*3*4 = 24",
  "2**3 is 8 and 3**2 is 9",
  "(a+b)*(c+d)*(e+f) and x*y*z",
  "Call __init__, or obj.__class__.__name__",
  "src/*.py and lib/*.js",
  raw`Open C:\Users\me\.config now`,
  raw`\\server\share\_old and ..\..\bin, or %APPDATA%\.cache`,
  raw`Match \d+\.\d+`,
  "$5 and $10, or $5-$10, or US$7 and 8$",
  "Set $HOME/$USER, priced $$ or more like $$$",
  "<div>kept</div>",
];

test("characters of arithmetic, names, paths and prices do not vanish", async ({ chat }) => {
  const text = LITERAL.join("\n\n");
  await script(
    raw`${text}

*Still* **R**ed, _slanted_, __two words__, **2*3*4** and my\_name`,
    { reasoning: text },
  );
  await chat.button("Think").click();
  await chat.ask("Show me");
  await expect(chat.reply.locator("details p")).toHaveText(LITERAL);
  await expect(chat.reply.locator("> .markdown p")).toHaveText([
    ...LITERAL,
    "Still Red, slanted, two words, 2*3*4 and my_name",
  ]);
  await expect(chat.reply.locator("em, strong")).toHaveText([
    "Still",
    "R",
    "slanted",
    "two words",
    "2*3*4",
  ]);
});

test("formulas are typeset, but not in code", async ({ chat, user }) => {
  const text = raw`So \( x \)\(a_1 * b_1 * c\) and $e^{i\pi}$, for $5.

\[
a \\[2pt] b
=
- \frac{1}{2}
\]

- $$ \sum_i x_i $$

| Norm |
|-|
| \(|v|\) |

~~~sh
echo \(x\) $a$
~~~

Broken: \(\frac{\)`;
  await chat.open(`/chat/${await user.seed("Sums", "Show", text)}`);
  await expect(chat.reply.locator(".katex annotation")).toHaveText([
    "x",
    "a_1 * b_1 * c",
    raw`e^{i\pi}`,
    raw`a \\[2pt] b = - \frac{1}{2}`,
    raw`\sum_i x_i`,
    "|v|",
  ]);
  await expect(chat.reply.locator(".katex-display")).toHaveCount(2);
  await expect(chat.reply.locator("pre")).toHaveText(raw`echo \(x\) $a$`);
  await expect(chat.reply).toContainText("for $5.");
  await expect(chat.reply).toContainText(raw`Broken: \frac{`);
});

/** How far from the left each of the strings is drawn. */
function lefts(block: Locator, ...wanted: string[]) {
  return block.evaluate((element, wanted) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    const nodes: Node[] = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    return wanted.map((text) => {
      const node = nodes.find((each) => each.textContent!.includes(text))!;
      const range = new Range();
      range.setStart(node, node.textContent!.indexOf(text));
      range.setEnd(node, range.startOffset + text.length);
      return range.getBoundingClientRect().left;
    });
  }, wanted);
}

test("each block has its own direction, and Latin code keeps its order", async ({ chat, user }) => {
  const text =
    "English first.\n\nPython هي لغة تبدأ من `main()` دائما\n\n- קרא לפונקציה main() עכשיו";
  await chat.open(`/chat/${await user.seed("Mixed", "React זו ספרייה טובה", text)}`);
  await expect(chat.questions.locator("p")).toHaveCSS("direction", "rtl");
  await expect(chat.reply.locator("p").first()).toHaveCSS("direction", "ltr");
  for (const [block, last, first] of [
    ["p:nth-child(2)", "دائما", "Python"],
    ["li", "עכשיו", "קרא"],
  ] as const) {
    const places = await lefts(chat.reply.locator(block), last, "main", "(", first);
    expect(places).toEqual(places.toSorted((a, b) => a - b));
  }
});

test("bold works beside Chinese marks, and lines break in cells and items", async ({
  chat,
  user,
}) => {
  const text = "**注意：**学习率\n\n| a |\n|-|\n| one<br>two<br/>three |\n\n- first\n  second";
  await chat.open(`/chat/${await user.seed("Breaks", "Show", text)}`);
  await expect(chat.reply.locator("strong")).toHaveText("注意：");
  expect(await chat.reply.getByRole("cell").innerText()).toBe("one\ntwo\nthree");
  expect(await chat.reply.getByRole("listitem").innerText()).toBe("first\nsecond");
});

test("every form of citation links, and an index does not", async ({ chat, page }) => {
  const card = fenced({ type: "card", title: "Card", body: "It turns [2]." });
  await script(
    `Range [1-2]\n\n海风【2】和[1]\n\nIt warms[1][2].\n\nUse arr[1], grid[1][2] or user_ids[2].\n\n${card}`,
  );
  await page.getByRole("combobox", { name: "Search" }).selectOption("on");
  await chat.ask("Sea breezes?");
  const blocks = chat.reply.locator(".markdown > *");
  for (const [index, numbers] of [["1", "2"], ["2", "1"], ["1", "2"], [], ["2"]].entries()) {
    await expect(blocks.nth(index).getByRole("link")).toHaveText(numbers);
  }
  await expect(blocks.nth(3)).toHaveText("Use arr[1], grid[1][2] or user_ids[2].");
});
