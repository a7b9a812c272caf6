import type { Element, ElementContent, Root } from "hast";
import { SKIP, visit } from "unist-util-visit";

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;
const BLOCKS = /^(?:p|h\d|ul|ol|li|blockquote|table|td|th)$/;
// A Latin word that ends in marks, which would otherwise jump to its other side.
const MARKED_WORD = /(\b[A-Za-z][\w.]{0,60}(?:\([\w, ]*\)|\[\w*\]|\+\+|#))/;

/** By most of its words, since the browser's rule, the first letter, trips on a leading name. */
export function directionOf(text: string): "ltr" | "rtl" {
  if (!RIGHT_TO_LEFT.test(text)) return "ltr";
  const words = text.match(/[\p{L}\p{M}]+/gu) ?? [];
  const count = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  const share = RIGHT_TO_LEFT.test(words[0] ?? "") ? 0.2 : 0.5;
  return count >= words.length * share ? "rtl" : "ltr";
}

function prose(node: ElementContent): string {
  if (node.type !== "element") return node.type === "text" ? node.value : "";
  return node.tagName === "code" ? " " : node.children.map(prose).join("");
}

function isolated(value: string, index: number): ElementContent {
  const text = { type: "text", value } as const;
  return index % 2 ? { type: "element", tagName: "bdi", properties: {}, children: [text] } : text;
}

/** A rehype plugin that gives each block its own direction. */
export function rehypeDirection() {
  return (tree: Root, file: { toString(): string }) => {
    if (!RIGHT_TO_LEFT.test(String(file))) return;
    visit(tree, "element", (node: Element) => {
      if (node.tagName === "code" || node.tagName === "bdi") return SKIP;
      const text = prose(node);
      if (BLOCKS.test(node.tagName) && /\p{L}/u.test(text)) node.properties.dir = directionOf(text);
      node.children = node.children.flatMap((child) =>
        child.type === "text" ? child.value.split(MARKED_WORD).map(isolated) : child,
      );
    });
  };
}
