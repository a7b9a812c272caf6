import { X } from "lucide-react";

import { useStore } from "@/lib/store";
import { notify, toast } from "@/lib/toast";
import { IconButton } from "./icon-button";
import { Notice } from "./notice";

export function Toast() {
  const problem = useStore(toast);
  return (
    // A live region stays readable, and clickable, while a dialog is open.
    <div aria-live="polite">
      {problem && (
        <div className="toast" onPointerDown={(event) => event.stopPropagation()}>
          <Notice danger problem={problem} />
          <IconButton icon={X} label="Dismiss" onClick={() => notify(null)} />
        </div>
      )}
    </div>
  );
}
