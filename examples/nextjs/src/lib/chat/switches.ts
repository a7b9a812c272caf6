import type { Switches } from "../types";
import { changeDraft, HABITS, readDraft } from "./drafts";
import type { Line } from "./messages";

const DEFAULTS: Switches = { thinking: false, web_search: "auto", genui: "auto", model: "" };

export function lastSwitches({ messages }: Line) {
  const last = messages.findLast(({ switches }) => switches)?.switches;
  return last && { ...last, web_search: last.webSearch ?? DEFAULTS.web_search };
}

/** A chat goes on as its last turn was asked, and a new one as the user last chose. */
export function nextSwitches(
  standing = readDraft(HABITS).switches,
  changed?: Partial<Switches>,
): Switches {
  const { thinking, web_search, genui, model } = { ...DEFAULTS, ...standing, ...changed };
  return { thinking, web_search, genui, model };
}

export function changeSwitches(id: string, change: Partial<Switches>) {
  for (const slot of [id, HABITS]) {
    changeDraft(slot, { switches: { ...readDraft(slot).switches, ...change } });
  }
}

export function timeZone(): string {
  return Intl.DateTimeFormat().resolvedOptions().timeZone;
}
