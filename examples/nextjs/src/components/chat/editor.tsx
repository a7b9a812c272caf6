import { changeDraft, editSlot, useDraft } from "@/lib/chat/drafts";
import { inlineImagePath } from "@/lib/chat/images";
import { sendTurn } from "@/lib/chat/turns";
import { useUploads } from "@/lib/chat/uploads";
import { focusComposer, keyOf } from "@/lib/focus";
import { AttachButton, Attachments } from "../composer/attachments";
import { MessageInput } from "../composer/message-input";
import { Picture, Removable } from "../composer/tiles";
import type { MessageProps } from "./versions";

export function Editor({
  chatId,
  message: question,
  busy,
  onCancel,
}: MessageProps & { onCancel: () => void }) {
  const fromId = question.id!;
  const slot = editSlot(chatId, fromId);
  const { message, files, images = [] } = useDraft(slot);
  const uploading = useUploads(slot).length > 0;
  const sendable = !busy && !uploading && (message.trim() || files.length + images.length > 0);

  function save() {
    if (!sendable) return;
    focusComposer();
    // Left out, the question's own images are used again.
    const kept = images.length === (question.imageCount ?? 0) ? undefined : images;
    void sendTurn(chatId, { message, files, images: kept, fromId });
  }

  return (
    <div
      className="editor"
      onKeyDown={(event) => keyOf(event) === "Escape" && !event.defaultPrevented && onCancel()}
    >
      <Attachments slot={slot} sent={question.files}>
        {images.map((place) => (
          <Removable
            key={place}
            name={`Image ${place + 1}`}
            onRemove={() => changeDraft(slot, { images: images.filter((each) => each !== place) })}
          >
            <Picture name={`Image ${place + 1}`} path={inlineImagePath(chatId, fromId, place)} />
          </Removable>
        ))}
      </Attachments>
      <MessageInput aria-label="Edit message" slot={slot} onEnter={save} />
      <footer>
        <AttachButton slot={slot} />
        <span>The earlier version is kept.</span>
        <button className="button" onClick={onCancel}>
          Cancel
        </button>
        <button className="button primary" disabled={!sendable} onClick={save}>
          Save
        </button>
      </footer>
    </div>
  );
}
