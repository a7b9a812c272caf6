import { FileText, ImageIcon, X } from "lucide-react";
import { useState, type ReactNode } from "react";

import type { StoredFile } from "@/lib/types";
import { Dialog } from "../ui/dialog";
import { IconButton } from "../ui/icon-button";

export function formatBytes(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** A thumbnail that opens large. */
export function Picture({
  name,
  path,
  original,
}: {
  name: string;
  path: string;
  original?: string;
}) {
  const [large, setLarge] = useState(false);
  const [broken, setBroken] = useState(false);
  if (broken) {
    return (
      <span className="tile">
        <ImageIcon /> <strong>{name}</strong> <small>Cannot be shown</small>
      </span>
    );
  }
  return (
    <>
      <button className="picture" onClick={() => setLarge(true)}>
        <img src={`/api${path}`} alt={name} onError={() => setBroken(true)} />
      </button>
      {large && (
        <Dialog title={name} className="viewer" onClose={() => setLarge(false)}>
          <img src={`/api${path}`} alt="" />
          <a className="button" href={`/api${original ?? path}`} download={name}>
            Download
          </a>
        </Dialog>
      )}
    </>
  );
}

export function FileTile({ file: { id, name, mediaType, bytes } }: { file: StoredFile }) {
  const original = `/files/${id}/content`;
  if (mediaType.startsWith("image/"))
    return <Picture name={name} path={`/files/${id}/preview`} original={original} />;
  return (
    <a className="tile" href={`/api${original}`} download={name}>
      <FileText /> <strong>{name}</strong> <small>{formatBytes(bytes)}</small>
    </a>
  );
}

export function Removable({
  name,
  onRemove,
  children,
}: {
  name: string;
  onRemove: () => void;
  children: ReactNode;
}) {
  return (
    <div className="removable">
      {children}
      <IconButton
        icon={X}
        label={`Remove ${name}`}
        onClick={({ currentTarget }) => {
          currentTarget.closest(".composer, .editor")?.querySelector("textarea")?.focus();
          onRemove();
        }}
      />
    </div>
  );
}
