import { Pie, PieChart, Tooltip } from "recharts";

import { formatFigure, type WidgetOf } from "@/lib/widgets";
import { Frame } from "./frame";
import { colour, Plot, withUnit } from "./plot";

export default function Chart(chart: WidgetOf<"chart">) {
  const { data, unit, title } = chart;
  const exact = (value: unknown) => withUnit(formatFigure(Number(value)), unit);
  const tooltip = <Tooltip formatter={exact} separator=": " wrapperClassName="chart-tooltip" />;
  const slices = data?.map((slice, index) => ({ ...slice, fill: colour(index) })) ?? [];
  // Only parts of a whole make a pie. Anything else is drawn as bars.
  const isPie =
    chart.variant === "pie" &&
    slices.every(({ value }) => value >= 0) &&
    slices.some(({ value }) => value > 0);
  const legend = isPie
    ? slices.map(({ name, value }) => `${name} · ${exact(value)}`)
    : chart.series?.map(({ name }) => name);

  return (
    <Frame title={title} subtitle={chart.subtitle}>
      {isPie ? (
        <PieChart responsive className="chart" aria-label={title ?? "Chart"}>
          <Pie
            data={slices}
            dataKey="value"
            innerRadius="58%"
            outerRadius="95%"
            stroke="var(--surface)"
            strokeWidth={2}
            isAnimationActive={false}
          />
          {tooltip}
        </PieChart>
      ) : (
        <Plot {...chart} tooltip={tooltip} />
      )}
      {legend && (
        <ul className="legend">
          {legend.map((name, index) => (
            <li key={index}>
              <i style={{ background: colour(index) }} /> {name}
            </li>
          ))}
        </ul>
      )}
    </Frame>
  );
}
