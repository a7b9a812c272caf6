import { Check, Minus } from "lucide-react";

import { formatFigure, type Cell } from "@/lib/widgets";
import { Cited } from "../markdown/citation";

export function CellValue({ value = "", label }: { value?: Cell; label: string }) {
  if (typeof value !== "boolean") return <Cited text={formatFigure(value, label)} />;
  const Icon = value ? Check : Minus;
  return <Icon role="img" aria-label={value ? "Yes" : "No"} className={value ? "yes" : "no"} />;
}
