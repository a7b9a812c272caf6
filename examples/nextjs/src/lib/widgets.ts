import * as z from "zod/mini";

// The shapes that the components rely on. The server enforces the rest of the grammar.
const text = z.nullish(z.string());
const flag = z.nullish(z.boolean());
const figure = z.union([z.string(), z.number()]);
const cell = z.union([z.string(), z.number(), z.boolean()]);

const plain = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("chart"),
    variant: z.enum(["bar", "line", "area", "pie"]),
    title: text,
    subtitle: text,
    unit: text,
    stacked: flag,
    data: z.nullish(z.array(z.object({ name: z.string(), value: z.number() }))),
    x: z.nullish(z.array(z.string())),
    series: z.nullish(z.array(z.object({ name: z.string(), data: z.array(z.number()) }))),
  }),
  z.object({
    type: z.literal("metrics"),
    title: text,
    items: z.array(
      z.object({ label: z.string(), value: figure, delta: z.nullish(figure), tone: text }),
    ),
  }),
  z.object({
    type: z.literal("card"),
    title: z.string(),
    body: z.string(),
    eyebrow: text,
    footer: text,
  }),
  z.object({
    type: z.literal("table"),
    title: text,
    columns: z.array(z.object({ key: z.string(), label: z.string() })),
    rows: z.array(z.record(z.string(), cell)),
    sortable: flag,
  }),
  z.object({
    type: z.literal("comparison"),
    title: text,
    columns: z.array(z.string()),
    rows: z.array(z.object({ name: z.string(), values: z.array(cell) })),
  }),
]);

const widget = z.union([
  plain,
  z.object({
    type: z.literal("tabs"),
    label: text,
    items: z.array(z.object({ label: z.string(), body: z.array(plain) })),
  }),
]);

export type Widget = z.infer<typeof widget>;
export type WidgetOf<Type> = Extract<Widget, { type: Type }>;
export type Cell = z.infer<typeof cell>;

/** Messages that other clients stored were never checked, so a block may be anything. */
export function parseWidget(source: string): Widget | undefined {
  try {
    return widget.parse(JSON.parse(source));
  } catch {
    return undefined;
  }
}

// Labels of numbers that name something, and so are not amounts.
const IDENTIFIER =
  /\b(?:zip|post ?code|postal|code|id|no\.|phone|port|pin|sku|serial|isbn)(?!\w)|#|\w number$/i;
const FIGURE = /^[~≈<>≤≥]?([-−+(]?)(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3})?([-−]?)(\d[\d.,]*|\.\d+)(\D*)$/u;
const SCALES: [RegExp, number][] = [
  [/^(?:[kK]B?\b|thousand)/, 1e3],
  [/^(?:MB?\b|[mM]illion)/, 1e6],
  [/^(?:B\b|bn\b|GB\b|[bB]illion)/, 1e9],
  [/^(?:TB?\b|[tT]rillion)/, 1e12],
];

/** Groups digits from five up, so that a year stays a year, and never rounds. */
export function formatFigure(value: string | number, label = ""): string {
  if (typeof value === "string" || IDENTIFIER.test(label.replaceAll("_", " ")))
    return String(value);
  return value.toLocaleString("en", { useGrouping: "min2", maximumSignificantDigits: 21 });
}

/** The amount in a cell such as `$1,200`, `-3.5%`, `1.234,5 €` or `2.1M`, for sorting. */
export function readFigure(cell?: Cell): number | undefined {
  if (typeof cell !== "string") return typeof cell === "number" ? cell : undefined;
  const [, sign, innerSign, digits, unit = ""] = FIGURE.exec(cell.replace(/\s|\[\d+\]/g, "")) ?? [];
  if (!digits) return;
  const decimalComma = /,(?:\d{1,2}|\d{4,})$|\..*,|^0,/.test(digits);
  const amount = Number(
    decimalComma ? digits.replaceAll(".", "").replace(",", ".") : digits.replaceAll(",", ""),
  );
  if (Number.isNaN(amount)) return;
  const scale = SCALES.find(([name]) => name.test(unit))?.[1] ?? 1;
  return amount * scale * (/[-−(]/.test(sign! + innerSign) ? -1 : 1);
}
