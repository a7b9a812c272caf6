import type { WidgetOf } from "@/lib/widgets";
import { TableFrame } from "../ui/table-frame";
import { CellValue } from "./cell";
import { Frame } from "./frame";

export function Comparison({ title, columns, rows }: WidgetOf<"comparison">) {
  return (
    <Frame title={title}>
      <TableFrame className="comparison">
        <thead>
          <tr>
            <td />
            {columns.map((column, index) => (
              <th key={index} scope="col">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ name, values }, row) => (
            <tr key={row}>
              <th scope="row">{name}</th>
              {values.map((value, index) => (
                <td key={index}>
                  <CellValue value={value} label={name} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </TableFrame>
    </Frame>
  );
}
