import { useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useState } from "react";

import { useUser } from "@/hooks/use-user";
import { request } from "@/lib/api";
import { route } from "@/lib/cache";
import { forgetDrafts } from "@/lib/chat/drafts";
import { logOut, whileEnding } from "@/lib/session";
import type { StoredFile } from "@/lib/types";
import { formatBytes } from "../composer/tiles";
import { Field, FormDialog } from "../ui/form";
import { IconButton } from "../ui/icon-button";
import { LoadError } from "../ui/notice";

const FILES_AT_ONCE = 50;

export function Data() {
  const { email, role } = useUser();
  const [erasing, setErasing] = useState(false);

  async function erase({ typed }: Record<string, string>) {
    if (typed!.trim().toLowerCase() !== email) throw new Error("That is not this account’s email.");
    await whileEnding(async () => {
      await request("/users/me", { method: "DELETE" });
      forgetDrafts();
      await logOut();
    });
  }

  return (
    <>
      <ul className="entries">
        <li>
          <span>
            <strong>Export</strong> <small>Your chats, with every version, as one JSON file.</small>
          </span>
          <a className="button" href="/api/users/me/export" download="breeze-export.json">
            Download
          </a>
        </li>
        <li>
          <span>
            <strong>Erase your account</strong> <small>With all its chats, files and keys.</small>
          </span>
          <button className="button" onClick={() => setErasing(true)}>
            Erase…
          </button>
        </li>
      </ul>
      <Files />
      {erasing && (
        <FormDialog
          title="Erase your account?"
          submit="Erase for good"
          danger
          run={erase}
          onClose={() => setErasing(false)}
        >
          <p>
            This cannot be undone.
            {role === "admin" && " If you are the only administrator, appoint another first."}
          </p>
          <Field label="Type your email to confirm" name="typed" autoComplete="off" />
        </FormDialog>
      )}
    </>
  );
}

function Files() {
  const files = useQuery(route<StoredFile[]>("/files"));
  const [shown, setShown] = useState(FILES_AT_ONCE);
  const [deleting, setDeleting] = useState<StoredFile>();
  if (!files.data?.length) return <LoadError query={files} />;

  const remove = ({ id }: StoredFile) =>
    request(`/files/${id}`, { method: "DELETE" }).then(() => files.refetch());
  return (
    <>
      <h3>Your files · {formatBytes(files.data.reduce((sum, { bytes }) => sum + bytes, 0))}</h3>
      <ul className="entries">
        {files.data.slice(0, shown).map((file) => (
          <li key={file.id}>
            <a href={`/api/files/${file.id}/content`} download={file.name}>
              <strong>{file.name}</strong> <small>{formatBytes(file.bytes)}</small>
            </a>
            <IconButton
              icon={Trash2}
              label={`Delete ${file.name}`}
              onClick={() => setDeleting(file)}
            />
          </li>
        ))}
      </ul>
      {files.data.length > shown && (
        <button className="button" onClick={() => setShown(shown + FILES_AT_ONCE)}>
          More files
        </button>
      )}
      {deleting && (
        <FormDialog
          title="Delete this file?"
          submit="Delete"
          danger
          run={() => remove(deleting)}
          onClose={() => setDeleting(undefined)}
        >
          <p>Chats that have “{deleting.name}” can no longer read it.</p>
        </FormDialog>
      )}
    </>
  );
}
