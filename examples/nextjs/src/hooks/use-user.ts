import { useQuery } from "@tanstack/react-query";

import { route } from "@/lib/cache";
import type { User } from "@/lib/types";

export const userQuery = route<User>("/users/me");

/** The page puts the user in the cache before anything is drawn. */
export function useUser(): User {
  return useQuery({ ...userQuery, refetchOnMount: false }).data!;
}
