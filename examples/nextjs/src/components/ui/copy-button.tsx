import copy from "copy-to-clipboard";
import { Check, Copy } from "lucide-react";
import { useState } from "react";

import { notify } from "@/lib/toast";
import { IconButton } from "./icon-button";

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState(false);

  async function onClick() {
    // The library also works on plain HTTP, where browsers have no `navigator.clipboard`.
    if (!(await copy(text, { format: "text/plain" }))) {
      return notify({ message: "The browser did not allow copying. Select the text instead." });
    }
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return <IconButton icon={copied ? Check : Copy} label={label} onClick={onClick} />;
}
