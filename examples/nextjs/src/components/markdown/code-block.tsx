import { toJsxRuntime } from "hast-util-to-jsx-runtime";
import { common, createLowlight } from "lowlight";
import { memo } from "react";
import { Fragment, jsx, jsxs } from "react/jsx-runtime";

import { CopyButton } from "../ui/copy-button";

const lowlight = createLowlight(common);

interface Props {
  source: string;
  language: string;
}

export const CodeBlock = memo(function CodeBlock({ source, language }: Props) {
  const code = lowlight.registered(language)
    ? toJsxRuntime(lowlight.highlight(language, source), { Fragment, jsx, jsxs })
    : source;
  return (
    <div className="code-block" dir="ltr">
      <header>
        {language || "text"}
        <CopyButton text={source} label="Copy code" />
      </header>
      <pre tabIndex={0}>
        <code>{code}</code>
      </pre>
    </div>
  );
});
