import "katex/dist/katex.min.css";

import katex from "katex";
import { useLayoutEffect, useRef } from "react";

export default function Formula({ tex, display }: { tex: string; display: boolean }) {
  const box = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    const lenient = { throwOnError: false, strict: false, errorColor: "inherit" };
    katex.render(tex, box.current!, { displayMode: display, maxSize: 20, ...lenient });
  }, [tex, display]);
  // A wide formula scrolls, so the keyboard must reach it.
  return (
    <span
      ref={box}
      dir="ltr"
      className="formula"
      data-display={display}
      tabIndex={display ? 0 : undefined}
    />
  );
}
