import { Paperclip, Upload } from "lucide-react";
import { useRef, type ReactNode } from "react";

import { useDraft } from "@/lib/chat/drafts";
import { attach, cancelUpload, detach, useUploads } from "@/lib/chat/uploads";
import type { StoredFile } from "@/lib/types";
import { IconButton } from "../ui/icon-button";
import { Notice } from "../ui/notice";
import { FileTile, Removable } from "./tiles";

interface Props {
  slot: string;
  /** Files that a stored message has, and that must outlive their removal from this draft. */
  sent?: StoredFile[];
  children?: ReactNode;
}

export function Attachments({ slot, sent = [], children }: Props) {
  const files = useDraft(slot, (draft) => draft.files);
  const uploads = useUploads(slot);
  return (
    <>
      <div className="tiles">
        {children}
        {files.map((file) => (
          <Removable
            key={file.id}
            name={file.name}
            onRemove={() =>
              detach(
                slot,
                file.id,
                sent.every(({ id }) => id !== file.id),
              )
            }
          >
            <FileTile file={file} />
          </Removable>
        ))}
        {uploads.map((upload, index) => (
          <Removable key={index} name={upload.file.name} onRemove={() => cancelUpload(upload)}>
            <span className="tile">
              <Upload /> <strong>{upload.file.name}</strong>
              {/* Once all is sent the server reads it, for a time that nobody knows. */}
              <progress
                aria-label={`Uploading ${upload.file.name}`}
                value={upload.share < 1 ? upload.share : undefined}
              />
            </span>
          </Removable>
        ))}
      </div>
      {files.flatMap(({ id, warnings = [] }) =>
        warnings.map((warning, index) => <Notice key={id + index} problem={warning} />),
      )}
    </>
  );
}

export function AttachButton({ slot }: { slot: string }) {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <IconButton icon={Paperclip} label="Attach files" onClick={() => picker.current?.click()} />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          attach(slot, target.files!);
          target.value = "";
        }}
      />
    </>
  );
}
