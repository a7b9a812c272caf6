import { readFileSync } from "node:fs";

const x = ["Jan", "Feb", "Mar"];
const series = [
  { name: "North", data: [12, 19, 27] },
  { name: "South", data: [9, 14, 11] },
];
const data = [
  { name: "Wind", value: 60 },
  { name: "Solar", value: 40 },
];
const card = { type: "card", eyebrow: "Tip", title: "Card", body: "<b>Text</b>", footer: "End" };

export const WIDGETS = [
  { type: "chart", variant: "bar", title: "Bar", subtitle: "By month", unit: "$", x, series },
  { type: "chart", variant: "line", title: "Line", data },
  { type: "chart", variant: "area", title: "Area", stacked: true, x, series },
  { type: "chart", variant: "pie", title: "Pie", unit: "%", data },
  {
    type: "metrics",
    title: "Metrics",
    items: [
      { label: "Users", value: 12500, delta: "+8%", tone: "positive" },
      { label: "Founded", value: 2019, delta: 0 },
    ],
  },
  card,
  {
    type: "table",
    title: "Table",
    sortable: true,
    columns: [
      { key: "city", label: "City" },
      { key: "knots", label: "Knots" },
    ],
    rows: [
      { city: "Perth", knots: 18 },
      { city: "Lima", knots: 7 },
      { city: "Cádiz", knots: 12.5 },
    ],
  },
  {
    type: "comparison",
    title: "Comparison",
    columns: ["Free", "Pro"],
    rows: [
      { name: "Export", values: [false, true] },
      { name: "Seats", values: [1, "Any"] },
    ],
  },
  {
    type: "tabs",
    label: "Tabs",
    items: [
      { label: "One", body: [{ ...card, title: "First" }] },
      { label: "Two", body: [{ type: "chart", variant: "bar", title: "Second", data }] },
    ],
  },
];

export function fenced(...widgets: object[]): string {
  return widgets.map((widget) => "```breeze-ui\n" + JSON.stringify(widget) + "\n```").join("\n\n");
}

export function file(name: string, content: string | Buffer) {
  return { name, mimeType: "application/octet-stream", buffer: Buffer.from(content) };
}

export function sample(name: string) {
  return file(name, readFileSync(new URL(`samples/${name}`, import.meta.url)));
}

export const COUNTRIES =
  "Germany France Portugal Netherlands Spain Sweden Poland Italy Greece Norway".split(" ");
const countries = COUNTRIES.map((name, index) => ({ name, value: 30 - index * 2 }));

function pair(variant: string, title: string, values: number[], unit?: string) {
  const data = values.map((value, index) => ({ name: `Q${index + 1}`, value }));
  return { type: "chart", variant, title, unit, data };
}

export const AWKWARD = [
  { type: "chart", variant: "bar", title: "Eight", data: countries.slice(0, 8) },
  { type: "chart", variant: "pie", title: "Ten", data: countries },
  pair("pie", "Negative", [50, -50]),
  pair("bar", "Millions", [1400, 330], "M"),
  pair("line", "Rate", [1.083, 1.087]),
  {
    type: "metrics",
    title: "Figures",
    items: [
      { label: "Revenue", value: "$1,234,567.89" },
      { label: "Cost", value: "$9,876,543.21" },
      { label: "ZIP code", value: 90210 },
    ],
  },
];
