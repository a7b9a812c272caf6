import type { KeyboardEvent } from "react";

export const COMPOSER_ID = "composer";

export function isTouch(): boolean {
  return matchMedia("(pointer: coarse)").matches;
}

/** On a phone that would raise the keyboard over the reply, so there the page's main part gets it. */
export function focusComposer() {
  document.querySelector<HTMLElement>(isTouch() ? "main" : `#${COMPOSER_ID}`)?.focus();
}

/** The key, unless it belongs to an input method. Safari tells that only by the code 229. */
export function keyOf({ key, nativeEvent }: KeyboardEvent): string | undefined {
  return nativeEvent.isComposing || nativeEvent.keyCode === 229 ? undefined : key;
}
