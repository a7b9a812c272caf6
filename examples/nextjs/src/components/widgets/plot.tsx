import { useEffect, useRef, useState, type ReactNode } from "react";
import { Area, Bar, CartesianGrid, ComposedChart, Line, XAxis, YAxis } from "recharts";

import { formatFigure, type WidgetOf } from "@/lib/widgets";

type Props = WidgetOf<"chart"> & { tooltip: ReactNode };

const AXIS = {
  tickLine: false,
  tickMargin: 6,
  axisLine: false,
  tick: { fill: "var(--muted)", fontSize: 12 },
};
const LETTER_PX = 7;
const BAR_PX = 26;
// More bars than this are a series, in which not every one needs its name.
const MOST_NAMED = 24;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });

/** The theme's eight, then hues a golden angle apart, so that none repeats. */
export function colour(index: number): string {
  return index < 8 ? `var(--series-${index})` : `oklch(0.56 0.13 ${(index * 137.5) % 360})`;
}

export function withUnit(figure: string, unit: Props["unit"]): string {
  if (!unit) return figure;
  const [, currency, rest] = /^(\p{Sc}?)(.*)$/su.exec(unit)!;
  const gap = !currency && /^\p{L}/u.test(unit) ? " " : "";
  return figure.replace(/^-?/, (sign) => sign + currency) + gap + rest;
}

function useWidth() {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(Infinity);
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry!.contentRect.width));
    observer.observe(box.current!);
    return () => observer.disconnect();
  }, []);
  return [box, width] as const;
}

export function Plot({ variant, data, unit, stacked, tooltip, title, ...chart }: Props) {
  const [box, width] = useWidth();
  const x = data?.map(({ name }) => name) ?? chart.x ?? [];
  const series = data
    ? [{ name: "Value", data: data.map(({ value }) => value) }]
    : (chart.series ?? []);
  // Series are keyed by position: their names are the model's text, and may repeat or hold dots.
  const points = x.map((name, point) => ({
    name,
    ...Object.fromEntries(series.map((each, index) => [`y${index}`, each.data[point]])),
  }));
  const stackId = stacked ? "stack" : undefined;

  const named = variant !== "line" && variant !== "area" && x.length <= MOST_NAMED;
  // Bars lie down when their names do not fit side by side.
  const lying = named && x.some((name) => (name.length + 1) * LETTER_PX * x.length > width - 60);
  const names = {
    dataKey: "name",
    type: "category",
    interval: named ? 0 : "preserveStartEnd",
    ...AXIS,
  } as const;
  const amounts = {
    type: "number",
    niceTicks: "snap125",
    // A line shows change, so its axis need not reach zero. Bars and areas show size.
    domain: variant === "line" ? ["auto", "auto"] : undefined,
    // A unit in letters may itself be a scale, as in "1K M".
    tickFormatter: (y: number) =>
      withUnit(
        /\p{L}/u.test(unit ?? "") ? formatFigure(+y.toPrecision(12)) : compact.format(y),
        unit,
      ),
    ...AXIS,
  } as const;
  const longest = Math.max(0, ...x.map((name) => name.length));
  const height = 40 + x.length * Math.max(BAR_PX, stacked ? 0 : series.length * 14);

  return (
    <div ref={box}>
      <ComposedChart
        key={String(lying)}
        responsive
        className="chart"
        aria-label={title ?? "Chart"}
        style={lying ? { height } : undefined}
        layout={lying ? "vertical" : "horizontal"}
        data={points}
        stackOffset="sign"
        margin={{ top: 10, right: 12 }}
      >
        <CartesianGrid vertical={lying} horizontal={!lying} stroke="var(--line)" />
        <XAxis {...(lying ? amounts : names)} />
        <YAxis
          {...(lying ? names : amounts)}
          width={lying ? Math.min(longest * LETTER_PX + 20, width / 2) : "auto"}
        />
        {tooltip}
        {series.map(({ name }, index) => {
          const paint = colour(index);
          const mark = { name, dataKey: `y${index}`, isAnimationActive: false };
          const curve = {
            ...mark,
            type: "monotone",
            stroke: paint,
            strokeWidth: 2,
            dot: x.length < 20 && { r: 3, fill: paint, fillOpacity: 1 },
          } as const;
          if (variant === "line") return <Line key={index} {...curve} />;
          if (variant === "area")
            return (
              <Area key={index} {...curve} stackId={stackId} fill={paint} fillOpacity={0.16} />
            );
          return (
            <Bar
              key={index}
              {...mark}
              stackId={stackId}
              fill={paint}
              maxBarSize={44}
              radius={stacked ? 0 : lying ? [0, 5, 5, 0] : [5, 5, 0, 0]}
            />
          );
        })}
      </ComposedChart>
    </div>
  );
}
