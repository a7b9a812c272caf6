import { request, upload } from "../api";
import { Store, useStore } from "../store";
import { notify } from "../toast";
import type { StoredFile } from "../types";
import { changeDraft, readDraft } from "./drafts";

const MAX_BYTES = 100 * 2 ** 20;
const MAX_FILES = 50;

export interface Upload {
  slot: string;
  file: File;
  /** How much has been sent, from 0 to 1. */
  share: number;
  controller: AbortController;
}

const uploads = new Store<Upload[]>([]);
// One at a time: they keep their order, and leave the browser's few connections to the chat.
let queue: Promise<unknown> = Promise.resolve();

function change(file: File, fields?: Partial<Upload>) {
  uploads.set(
    uploads
      .get()
      .flatMap((each) => (each.file !== file ? each : fields ? { ...each, ...fields } : [])),
  );
}

async function send({ file, controller: { signal } }: Upload) {
  try {
    signal.throwIfAborted();
    const path = `/files?${new URLSearchParams({ name: file.name })}`;
    const answer = await upload(path, file, (share) => change(file, { share }), signal);
    const stored: StoredFile = await answer.json();
    const slot = uploads.get().find((each) => each.file === file)?.slot;
    if (slot) changeDraft(slot, { files: [...readDraft(slot).files, stored] });
  } catch (error) {
    const { message } = error as Error;
    if (!signal.aborted)
      notify({ message: message.includes(file.name) ? message : `${file.name}: ${message}` });
  } finally {
    change(file);
  }
}

export function attach(slot: string, files: Iterable<File>) {
  notify(null);
  for (const file of files) {
    const count =
      readDraft(slot).files.length + uploads.get().filter((each) => each.slot === slot).length;
    if (count >= MAX_FILES)
      return notify({ message: `A message can have at most ${MAX_FILES} files.` });
    if (file.size > MAX_BYTES) {
      notify({ message: `${file.name} is larger than 100 MB.` });
      continue;
    }
    const started = { slot, file, share: 0, controller: new AbortController() };
    uploads.set([...uploads.get(), started]);
    queue = queue.then(() => send(started));
  }
}

export function cancelUpload({ file, controller }: Upload) {
  controller.abort();
  change(file);
}

export function moveUploads(from: string, slot: string) {
  uploads.set(uploads.get().map((each) => (each.slot === from ? { ...each, slot } : each)));
}

/** Also erases a file that was uploaded for this draft, unless a try to send may have stored it. */
export function detach(slot: string, id: string, fresh: boolean) {
  const { files, attempt, replyId } = readDraft(slot);
  changeDraft(slot, { files: files.filter((file) => file.id !== id) });
  if (fresh && !attempt && !replyId) request(`/files/${id}`, { method: "DELETE" }).catch(() => {});
}

export function useUploads(slot: string): Upload[] {
  return useStore(uploads).filter((each) => each.slot === slot);
}
