// The one owner of what a user has written or chosen and the server does not have yet. It is kept
// in localStorage, under the user's id and a slot: a chat's id, or the edit of a message in it.
import { owner } from "../session";
import { Store, useStore } from "../store";
import type { Switches, Writing } from "../types";

export interface Draft extends Writing {
  /** Switches that were changed since the last turn. */
  switches?: Partial<Switches>;
  /** For a chat that does not exist yet. */
  instructions?: string;
  /** Out of the composer, and not yet known to be stored. */
  sent?: Writing;
  /** The last try to send. The same turn gets the same key, so that it is stored once. */
  attempt?: { turn: string; key: string; chatId?: string };
  /** For an edit: its question, and once it is accepted, the reply that will replace it. */
  fromId?: string;
  replyId?: string;
}

export const EMPTY: Draft = { message: "", files: [] };
/** Holds the switches with which a new chat starts. */
export const HABITS = "habits";
export const editSlot = (chatId: string, messageId: string) => `${chatId}:${messageId}`;

const drafts = new Store<Record<string, Draft | undefined>>({});
const prefix = () => `breeze:${owner.get()}:`;

function parse(json: string | null): Draft | undefined {
  try {
    return json ? { ...EMPTY, ...JSON.parse(json) } : undefined;
  } catch {
    return undefined;
  }
}

/** Puts what was on its way back before what has been written since. */
export function withUnsent({ sent, ...draft }: Draft): Draft {
  if (!sent) return draft;
  const message = [sent.message, draft.message].filter(Boolean).join("\n\n");
  return { ...draft, message, files: [...sent.files, ...draft.files] };
}

/** Reads this user's drafts, and follows what other tabs do to them. */
export function loadDrafts(): () => void {
  const mine = prefix();
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(mine));
  const read = (key: string) => withUnsent(parse(localStorage.getItem(key)) ?? EMPTY);
  drafts.set(Object.fromEntries(keys.map((key) => [key.slice(mine.length), read(key)])));

  function onStorage({ key, newValue }: StorageEvent) {
    if (key?.startsWith(mine))
      drafts.set({ ...drafts.get(), [key.slice(mine.length)]: parse(newValue) });
  }
  addEventListener("storage", onStorage);
  return () => removeEventListener("storage", onStorage);
}

export function readDraft(slot: string): Draft {
  return drafts.get()[slot] ?? EMPTY;
}

export function setDraft(slot: string, draft?: Draft) {
  if (!owner.get()) return;
  drafts.set({ ...drafts.get(), [slot]: draft });
  const json = JSON.stringify(draft ?? EMPTY);
  try {
    if (json === JSON.stringify(EMPTY)) localStorage.removeItem(prefix() + slot);
    else localStorage.setItem(prefix() + slot, json);
  } catch {
    // The browser's storage is full. The draft lasts as long as the page.
  }
}

export function changeDraft(slot: string, change: Partial<Draft>) {
  setDraft(slot, { ...readDraft(slot), ...change });
}

export function draftSlots(start = ""): string[] {
  return Object.keys(drafts.get()).filter((slot) => slot.startsWith(start));
}

export function forgetDrafts(start = "") {
  draftSlots(start).forEach((slot) => setDraft(slot));
}

export function useDraft<Part = Draft>(slot: string, select?: (draft: Draft) => Part): Part {
  return useStore(
    drafts,
    (all) => (select ? select(all[slot] ?? EMPTY) : (all[slot] ?? EMPTY)) as Part,
  );
}
