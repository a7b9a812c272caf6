import { formatFigure, type WidgetOf } from "@/lib/widgets";
import { CellValue } from "./cell";
import { Frame } from "./frame";

export function Metrics({ title, items }: WidgetOf<"metrics">) {
  return (
    <Frame title={title}>
      <dl className="metrics">
        {items.map(({ label, value, delta, tone }, index) => (
          <div key={index}>
            <dt>{label}</dt>
            <dd>
              <CellValue value={value} label={label} />
            </dd>
            {delta != null && (
              <dd className="delta" data-tone={tone}>
                {formatFigure(delta)}
              </dd>
            )}
          </div>
        ))}
      </dl>
    </Frame>
  );
}
