import type { Root } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { SKIP, visit } from "unist-util-visit";

const NO_HTML = { disable: { null: ["htmlFlow", "htmlText"] } };
// From Unicode's private use area, so that no real code begins with them.
const INLINE = "\uE000";
const DISPLAY = "\uE001";

// A formula never holds its own opening mark, which keeps the search linear.
const FORMULA_OR_WORD = new RegExp(
  [
    String.raw`\\\[(?<brackets>(?:\\\\|\\[^[\]\\]|[^\\])+)\\\]`,
    String.raw`\\\((?<parentheses>(?:\\[^()]|[^\\])+)\\\)`,
    String.raw`\$\$(?<dollars>(?:\\[^]|[^$\\])+)\$\$`,
    String.raw`(?<![\w$\\])\$(?![\s$])(?<dollar>(?:\\.|[^$\\\n])+)(?<!\s)\$(?![\w$])`,
    String.raw`(?<![\w.:%~\\-])(?<path>(?:[A-Za-z]:|[\w.%~-]*)\\(?![()[\]])(?:[\w.%~-]|\\(?![()[\]]))*)`,
  ].join("|"),
  "g",
);

/** A remark plugin that makes tags plain text, with Markdown still read around them. */
export function remarkNoHtml(this: { data(): object }) {
  const data: { micromarkExtensions?: object[] } = this.data();
  (data.micromarkExtensions ??= []).push(NO_HTML);
}

/** Prices and escaped brackets use the same marks, but hold words or a lone number. */
function isFormula(tex: string, { brackets, dollar, parentheses }: Record<string, string>) {
  if (parentheses || /[\\^_={]/.test(tex)) return true;
  if (brackets && /^[\d,–-]+$/.test(tex)) return false;
  if (dollar && /^\d.*[a-z]{2}|[-–/,(]$/i.test(tex)) return false;
  return /\w/.test(tex) && !/\p{L}{2,}\s+\p{L}{2,}|^\s*\p{L}{2,}\s*$/u.test(tex);
}

function rewrite(prose: string): string {
  return prose.replace(FORMULA_OR_WORD, (all: string, ...rest) => {
    const groups: Record<string, string> = rest.at(-1);
    const { path, brackets, dollars } = groups;
    // `my\_name` is an escape. With a drive, a share or a folder's name, it is a path.
    if (path)
      return /^[A-Z]:|^\\\\\w|\\[a-z\d]|[\w%~]\\\.\w/i.test(path)
        ? all.replaceAll("\\", "\\\\")
        : all;
    const tex = Object.values(groups).find(Boolean)!;
    if (!isFormula(tex, groups)) return all;
    const unquoted = tex.replace(/\n[ \t]*> ?/g, "\n").toWellFormed();
    // The joiner keeps two formulas in a row from running their backticks together.
    return `\`${brackets || dollars ? DISPLAY : INLINE}${encodeURIComponent(unquoted)}\`\u2060`;
  });
}

function literalRanges(tree: Root): [number, number][] {
  const ranges: [number, number][] = [];
  visit(tree, ["code", "inlineCode", "link", "image", "definition"], ({ position }) => {
    ranges.push([position!.start.offset!, position!.end.offset!]);
    return SKIP;
  });
  return ranges;
}

/** Hides formulas and Windows paths from Markdown, which would eat their backslashes. */
export function protect(text: string): string {
  if (!/[\\$]/.test(text)) return text;
  let result = "";
  let done = 0;
  for (const [start, end] of literalRanges(fromMarkdown(text, { extensions: [NO_HTML] }))) {
    result += rewrite(text.slice(done, start)) + text.slice(start, end);
    done = end;
  }
  return result + rewrite(text.slice(done));
}

/** The formula that `protect` put in a code span, if it is one. */
export function readFormula(code: string): { tex: string; display: boolean } | undefined {
  if (code[0] !== INLINE && code[0] !== DISPLAY) return;
  return { tex: new URLSearchParams(`t=${code.slice(1)}`).get("t")!, display: code[0] === DISPLAY };
}
