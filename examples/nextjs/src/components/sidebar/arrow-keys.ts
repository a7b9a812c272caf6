import type { KeyboardEvent } from "react";

import { keyOf } from "@/lib/focus";

/** Lets the up and down arrows move the focus among an element's controls. */
export function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[keyOf(event) ?? ""];
  if (!step) return;
  event.preventDefault();
  const controls = [...event.currentTarget.querySelectorAll<HTMLElement>("input, a, button")];
  const index = controls.indexOf(document.activeElement as HTMLElement);
  controls.at((index + step) % controls.length)?.focus();
}
