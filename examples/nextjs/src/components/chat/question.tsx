import { Pencil } from "lucide-react";
import { memo, useRef } from "react";
import { flushSync } from "react-dom";

import { editSlot, setDraft, useDraft } from "@/lib/chat/drafts";
import { inlineImagePath } from "@/lib/chat/images";
import { directionOf } from "@/lib/markdown/direction";
import { FileTile, Picture } from "../composer/tiles";
import { CopyButton } from "../ui/copy-button";
import { IconButton } from "../ui/icon-button";
import { Editor } from "./editor";
import { Versions, type MessageProps } from "./versions";

export const Question = memo(function Question(props: MessageProps) {
  const { chatId, message, busy } = props;
  const { id = "", content, files = [], imageCount = 0 } = message;
  const slot = editSlot(chatId, id);
  const editing = useDraft(slot, ({ fromId }) => !!fromId);
  const pencil = useRef<HTMLButtonElement>(null);
  const images = [...Array(imageCount).keys()];

  function cancel() {
    flushSync(() => setDraft(slot));
    pencil.current?.focus();
  }

  return (
    <article id={message.id} className="question" aria-label="You">
      {editing ? (
        <Editor {...props} onCancel={cancel} />
      ) : (
        <>
          <div className="tiles">
            {images.map((place) => (
              <Picture
                key={place}
                name={`Image ${place + 1}`}
                path={inlineImagePath(chatId, id, place)}
              />
            ))}
            {files.map((file) => (
              <FileTile key={file.id} file={file} />
            ))}
          </div>
          {content && <p dir={directionOf(content)}>{content}</p>}
          <div className="actions">
            <CopyButton text={content} label="Copy message" />
            <IconButton
              ref={pencil}
              icon={Pencil}
              label="Edit"
              disabled={busy || !id}
              onClick={() => setDraft(slot, { fromId: id, message: content, files, images })}
            />
            <Versions {...props} />
          </div>
        </>
      )}
    </article>
  );
});
