import { useSyncExternalStore } from "react";

/** A value outside React, which components can follow. */
export class Store<T> {
  private listeners = new Set<() => void>();

  constructor(private value: T) {}

  get = () => this.value;

  set(value: T) {
    this.value = value;
    this.listeners.forEach((listener) => listener());
  }

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };
}

/** `select` must give the same object for as long as nothing has changed. */
export function useStore<T, Part = T>(store: Store<T>, select?: (value: T) => Part): Part {
  const read = () => (select ? select(store.get()) : store.get()) as Part;
  return useSyncExternalStore(store.subscribe, read, read);
}
