import { ChevronDown, ChevronsUpDown, ChevronUp } from "lucide-react";
import { useState } from "react";

import { readFigure, type Cell, type WidgetOf } from "@/lib/widgets";
import { TableFrame } from "../ui/table-frame";
import { CellValue } from "./cell";
import { Frame } from "./frame";

const ICONS = { ascending: ChevronUp, descending: ChevronDown, none: ChevronsUpDown };
const collator = new Intl.Collator(undefined, { numeric: true });

function compare(a: Cell = "", b: Cell = ""): number {
  const [left, right] = [readFigure(a), readFigure(b)];
  if (left !== undefined && right !== undefined) return left - right;
  if (left !== right) return left === undefined ? 1 : -1;
  return collator.compare(String(a), String(b));
}

export function Table({ title, columns, rows, sortable }: WidgetOf<"table">) {
  const [sort, setSort] = useState<{ key: string; order: "ascending" | "descending" }>();
  // Maps, since a column may be called "constructor".
  const records = rows.map((row) => new Map(Object.entries(row)));
  if (sort) records.sort((a, b) => compare(a.get(sort.key), b.get(sort.key)));
  if (sort?.order === "descending") records.reverse();
  const numeric = columns.map(({ key }) =>
    records.every((row) => readFigure(row.get(key)) !== undefined),
  );

  return (
    <Frame title={title}>
      <TableFrame>
        <thead>
          <tr>
            {columns.map(({ key, label }, index) => {
              const order = sort?.key === key ? sort.order : "none";
              const Icon = ICONS[order];
              const next = order === "ascending" ? "descending" : "ascending";
              return (
                <th key={index} scope="col" aria-sort={order} data-numeric={numeric[index]}>
                  {sortable ? (
                    <button onClick={() => setSort({ key, order: next })}>
                      {label} <Icon />
                    </button>
                  ) : (
                    label
                  )}
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          {records.map((record, row) => (
            <tr key={row}>
              {columns.map(({ key, label }, index) => (
                <td key={index} data-numeric={numeric[index]}>
                  <CellValue value={record.get(key)} label={label} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </TableFrame>
    </Frame>
  );
}
