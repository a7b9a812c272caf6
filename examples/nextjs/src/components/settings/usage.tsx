import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { route } from "@/lib/cache";
import { LoadError } from "../ui/notice";
import { Table } from "../widgets/table";
import { Chart } from "../widgets/widget";

const DAYS = 30;
const DAY_MS = 86_400_000;
const TOP_PEOPLE = 20;

interface Row {
  date: string;
  model: string;
  email?: string;
  promptTokens: number;
  completionTokens: number;
  requests: number;
}

const tokens = (row: Row) => row.promptTokens + row.completionTokens;
const count = (number: number) => number.toLocaleString("en");

/** The last days, in UTC, as the server counts them. */
function useDays() {
  const [now] = useState(Date.now);
  const days = Array.from({ length: DAYS }, (_, day) =>
    new Date(now - (DAYS - 1 - day) * DAY_MS).toISOString().slice(0, 10),
  );
  return { days, range: `from=${days[0]}&to=${days.at(-1)}` };
}

function UsageChart({ days, rows }: { days: string[]; rows: Row[] }) {
  if (!rows.length) return <p>No model has been used in the last {DAYS} days.</p>;
  const series = [...new Set(rows.map(({ model }) => model))].map((name) => ({
    name,
    data: days.map((day) =>
      rows
        .filter(({ date, model }) => date === day && model === name)
        .reduce((sum, row) => sum + tokens(row), 0),
    ),
  }));
  const total = rows.reduce((sum, row) => sum + tokens(row), 0);
  const x = days.map((day) =>
    new Date(day).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" }),
  );
  return (
    <Chart
      type="chart"
      variant="bar"
      stacked
      title="Tokens a day"
      subtitle={`${count(total)} in the last ${DAYS} days`}
      x={x}
      series={series}
    />
  );
}

export function OwnUsage() {
  const { days, range } = useDays();
  const usage = useQuery(route<Row[]>(`/users/me/usage?${range}`));
  const quota = useQuery(
    route<{ tokensPerDay: number | null; usedToday: number }>("/users/me/quota"),
  ).data;
  return (
    <>
      {quota && (
        <p>
          Today you have used {count(quota.usedToday)}{" "}
          {quota.tokensPerDay !== null && `of your ${count(quota.tokensPerDay)}`} tokens.
        </p>
      )}
      <LoadError query={usage} />
      {usage.data && <UsageChart days={days} rows={usage.data} />}
    </>
  );
}

export function AllUsage() {
  const { days, range } = useDays();
  const daily = useQuery(route<Row[]>(`/admin/usage?${range}&by=day`));
  const people = useQuery(route<Row[]>(`/admin/usage?${range}&by=user&limit=${TOP_PEOPLE}`));
  return (
    <>
      <LoadError query={daily.error ? daily : people} />
      {daily.data && <UsageChart days={days} rows={daily.data} />}
      {!!people.data?.length && (
        <Table
          type="table"
          title="Who used the most"
          columns={["Person", "Requests", "Tokens"].map((label) => ({ key: label, label }))}
          rows={people.data.map((row) => ({
            Person: row.email || "No account",
            Requests: row.requests,
            Tokens: tokens(row),
          }))}
        />
      )}
      <a
        className="button"
        href={`/api/admin/usage?${range}&format=csv`}
        download="breeze-usage.csv"
      >
        Download as CSV
      </a>
    </>
  );
}
