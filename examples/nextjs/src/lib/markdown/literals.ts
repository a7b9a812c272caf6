import type { Root } from "mdast";
import { findAndReplace } from "mdast-util-find-and-replace";
import { visit } from "unist-util-visit";

/** Whether the marks around `inner` belong to arithmetic, a name or a glob. */
function isLiteral(mark: string, before: string, inner: string, after: string): boolean {
  if (mark === "__") return /^[a-z]\w*$/.test(inner);
  if (mark === "_") return /^\w+_\w+$/.test(inner);
  if (/[A-Za-z\d)\]]/.test(before)) return /[\w(]/.test(after) || /\d/.test(before);
  return (/\d$/.test(inner) && /\d/.test(after)) || /^[./]\S.*\/$/.test(inner);
}

/** A remark plugin that keeps `2*3*4` and `__init__` as written, and makes `<br>` a line break. */
export function remarkLiterals() {
  return (tree: Root, file: { toString(): string }) => {
    const source = String(file);
    visit(tree, (node, index, parent) => {
      if (node.type !== "emphasis" && node.type !== "strong") return;
      const start = node.position!.start.offset!;
      const end = node.position!.end.offset!;
      const size = node.type === "strong" ? 2 : 1;
      const value = source.slice(start, start + size);
      const inner = source.slice(start + size, end - size);
      if (!isLiteral(value, source.charAt(start - 1), inner, source.charAt(end))) return;
      parent!.children.splice(index!, 1, { type: "text", value }, ...node.children, {
        type: "text",
        value,
      });
      return index;
    });
    findAndReplace(tree, [/<br ?\/?>\n?/gi, () => ({ type: "break" })]);
  };
}
