import { infiniteQueryOptions, QueryClient, queryOptions } from "@tanstack/react-query";

import { requestJson, requestPage } from "./api";
import { isPassing } from "./errors";

/** Used only in the browser, where a page is one user's. */
export const cache = new QueryClient({
  defaultOptions: {
    queries: {
      retry: (failures, error) => failures < 1 && isPassing(error),
      refetchInterval: ({ state }) => isPassing(state.error) && 5000,
      refetchOnReconnect: true,
      // The server may be on this machine, where it answers with no network at all.
      networkMode: "always",
    },
    mutations: { networkMode: "always" },
  },
});

/** The query of a route that is simply read. */
export function route<T>(path: string) {
  return queryOptions({
    queryKey: path.slice(1).split("?"),
    queryFn: ({ signal }) => requestJson<T>(path, { signal }),
  });
}

export function pagedRoute<T>(path: string) {
  return infiniteQueryOptions({
    queryKey: path.slice(1).split("?"),
    queryFn: ({ pageParam, signal }) => requestPage<T>(pageParam, { signal }),
    initialPageParam: path,
    getNextPageParam: ({ next }) => next,
  });
}
