import { useEffect, useState } from "react";

import { attach } from "@/lib/chat/uploads";

/** Attaches files that are dropped anywhere on the page. Tells whether some are held over it. */
export function useDrop(slot: string): boolean {
  const [over, setOver] = useState(false);
  useEffect(() => {
    function onDrag(event: DragEvent) {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover");
      if (event.type === "drop") attach(slot, event.dataTransfer.files);
    }
    const types = ["dragover", "dragleave", "drop"] as const;
    types.forEach((type) => addEventListener(type, onDrag));
    return () => types.forEach((type) => removeEventListener(type, onDrag));
  }, [slot]);
  return over;
}
