import type { Element, Text } from "hast";
import { lazy, memo, Suspense, useDeferredValue } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkBreaks from "remark-breaks";
import remarkCjkFriendly from "remark-cjk-friendly/parseOnly";
import remarkGfm from "remark-gfm";

import { remarkCitations } from "@/lib/markdown/citations";
import { rehypeDirection } from "@/lib/markdown/direction";
import { remarkLiterals } from "@/lib/markdown/literals";
import { protect, readFormula, remarkNoHtml } from "@/lib/markdown/source";
import type { Source } from "@/lib/types";
import { Fallback } from "../ui/fallback";
import { TableFrame } from "../ui/table-frame";
import { WidgetBlock } from "../widgets/widget";
import { Citation, NO_SOURCES, ReplySources } from "./citation";
import { CodeBlock } from "./code-block";

const Formula = lazy(() => import("./formula"));

function typeset(tex: string, display: boolean) {
  const plain = <code>{tex}</code>;
  return (
    <Fallback instead={plain}>
      <Suspense fallback={plain}>
        <Formula tex={tex} display={display} />
      </Suspense>
    </Fallback>
  );
}

// react-markdown empties unsafe URLs. Images are left to us.
const components: Components = {
  img: ({ src, alt }) => (
    <a href={(src as string) || undefined} target="_blank" rel="noreferrer">
      Image: {alt || "untitled"}
    </a>
  ),
  a({ node, href, title, children }) {
    const number = node!.properties.dataSource;
    if (number) return <Citation number={Number(number)} />;
    const target = href?.startsWith("#") ? undefined : "_blank";
    return (
      <a href={href || undefined} title={title} target={target} rel="noreferrer">
        {children}
      </a>
    );
  },
  input: ({ checked }) => <input type="checkbox" checked={checked} aria-label="Done" disabled />,
  table: ({ dir, children }) => <TableFrame dir={dir}>{children}</TableFrame>,
  code({ children }) {
    const formula = readFormula(String(children));
    return formula ? typeset(formula.tex, formula.display) : <code dir="ltr">{children}</code>;
  },
  pre({ node }) {
    const code = node!.children[0] as Element;
    const source = (code.children[0] as Text | undefined)?.value.replace(/\n$/, "") ?? "";
    const language = String(code.properties.className ?? "").replace("language-", "");
    if (language === "breeze-ui") return <WidgetBlock source={source} />;
    if (language === "math") return typeset(source, true);
    return <CodeBlock source={source} language={language.toLowerCase()} />;
  },
};

const Parsed = memo(function Parsed({ text, sources = NO_SOURCES }: Props) {
  return (
    <div className="markdown">
      <ReplySources value={sources}>
        <ReactMarkdown
          components={components}
          remarkPlugins={[
            remarkNoHtml,
            [remarkGfm, { singleTilde: false }],
            remarkCjkFriendly,
            remarkLiterals,
            remarkBreaks,
            [remarkCitations, sources],
          ]}
          rehypePlugins={[rehypeDirection]}
        >
          {protect(text)}
        </ReactMarkdown>
      </ReplySources>
    </div>
  );
});

interface Props {
  text: string;
  sources?: Source[];
}

/** Deferred, so that a long reply skips chunks while it streams and typing stays smooth. */
export function Markdown({ text, sources }: Props) {
  return <Parsed text={useDeferredValue(text)} sources={sources} />;
}
