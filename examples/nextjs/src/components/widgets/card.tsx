import { directionOf } from "@/lib/markdown/direction";
import type { WidgetOf } from "@/lib/widgets";
import { Cited } from "../markdown/citation";

export function Card({ eyebrow, title, body, footer }: WidgetOf<"card">) {
  return (
    <figure className="widget card" aria-label={title}>
      {eyebrow && <small>{eyebrow}</small>}
      <strong>{title}</strong>
      <p dir={directionOf(body)}>
        <Cited text={body} />
      </p>
      {footer && (
        <footer>
          <Cited text={footer} />
        </footer>
      )}
    </figure>
  );
}
