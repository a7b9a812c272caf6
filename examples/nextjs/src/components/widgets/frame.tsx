import type { ReactNode } from "react";

import { Cited } from "../markdown/citation";

interface Props {
  title?: string | null;
  subtitle?: string | null;
  children: ReactNode;
}

export function Frame({ title, subtitle, children }: Props) {
  return (
    <figure className="widget" aria-label={title ?? undefined}>
      {(title || subtitle) && (
        <figcaption>
          <Cited text={title ?? ""} />{" "}
          {subtitle && (
            <span>
              <Cited text={subtitle} />
            </span>
          )}
        </figcaption>
      )}
      {children}
    </figure>
  );
}
