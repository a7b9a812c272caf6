import type { ReactNode } from "react";

import type { Widget, WidgetOf } from "@/lib/widgets";
import { Panels } from "../ui/panels";
import { Frame } from "./frame";

type Props = WidgetOf<"tabs"> & { render: (widget: Widget, key: number) => ReactNode };

export function Tabs({ label, items, render }: Props) {
  return (
    <Frame title={label}>
      <Panels panels={items.map((item) => [item.label, item.body.map(render)])} />
    </Frame>
  );
}
