import { Store } from "./store";
import type { Problem } from "./types";

export const toast = new Store<Problem | null>(null);

export function notify(problem: Problem | null) {
  toast.set(problem);
}
