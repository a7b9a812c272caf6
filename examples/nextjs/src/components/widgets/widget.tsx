import dynamic from "next/dynamic";
import { memo } from "react";

import { parseWidget, type Widget } from "@/lib/widgets";
import { CodeBlock } from "../markdown/code-block";
import { Fallback } from "../ui/fallback";
import { Card } from "./card";
import { Comparison } from "./comparison";
import { Metrics } from "./metrics";
import { Table } from "./table";
import { Tabs } from "./tabs";

// The chart library is the largest part of the page, and most conversations never need it.
export const Chart = dynamic(() => import("./chart"), {
  loading: () => <div className="widget chart-placeholder" />,
});

function render(widget: Widget, key?: number) {
  switch (widget.type) {
    case "chart":
      return <Chart key={key} {...widget} />;
    case "metrics":
      return <Metrics key={key} {...widget} />;
    case "card":
      return <Card key={key} {...widget} />;
    case "table":
      return <Table key={key} {...widget} />;
    case "comparison":
      return <Comparison key={key} {...widget} />;
    case "tabs":
      return <Tabs key={key} {...widget} render={render} />;
  }
}

export const WidgetBlock = memo(function WidgetBlock({ source }: { source: string }) {
  const widget = parseWidget(source);
  const plain = <CodeBlock source={source} language="json" />;
  return widget ? <Fallback instead={plain}>{render(widget)}</Fallback> : plain;
});
