import { useQuery } from "@tanstack/react-query";

import { route } from "@/lib/cache";

export function Health() {
  const { data, error, isPending } = useQuery({
    ...route<{ store: string }>("/ready"),
    refetchInterval: ({ state }) => (state.error || state.data?.store !== "ok" ? 3000 : 15_000),
    retry: false,
  });
  if (isPending) return null;
  const problem =
    error?.message ?? (data?.store !== "ok" && "Chats cannot be read or saved right now.");
  return (
    <span
      className="health"
      data-status={problem ? "error" : "success"}
      title={problem || undefined}
    >
      <span>{problem ? "Unavailable" : "Ready"}</span>
    </span>
  );
}
