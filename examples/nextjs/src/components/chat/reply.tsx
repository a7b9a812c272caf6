import { RefreshCw } from "lucide-react";
import { memo } from "react";

import { sendTurn } from "@/lib/chat/turns";
import { focusComposer } from "@/lib/focus";
import { Markdown } from "../markdown/markdown";
import { CopyButton } from "../ui/copy-button";
import { IconButton } from "../ui/icon-button";
import { Notice } from "../ui/notice";
import { Progress } from "./progress";
import { Reasoning } from "./reasoning";
import { Sources } from "./sources";
import { Tools } from "./tools";
import { Versions, type MessageProps } from "./versions";

const FAILED = { message: "This reply failed before it was finished." };

export const Reply = memo(function Reply(props: MessageProps) {
  const { chatId, message, busy } = props;
  const { id, content, reasoning, status, sources, tools, warnings, error = FAILED } = message;
  const streaming = status === "streaming";
  const tokens = message.usage?.completionTokens;
  const facts = [status === "stopped" && "Stopped", message.model, tokens && `${tokens} tokens`];

  function regenerate() {
    focusComposer();
    void sendTurn(chatId, { fromId: id });
  }

  return (
    <article id={id} className="reply" aria-label="Breeze" data-status={status}>
      {reasoning && <Reasoning text={reasoning} live={streaming && !content} />}
      {content && <Markdown text={content} sources={sources} />}
      {streaming && <Progress reply={message} />}
      {!!tools?.length && <Tools tools={tools} />}
      {!!sources?.length && <Sources sources={sources} />}
      {warnings?.map((warning, index) => (
        <Notice key={index} problem={warning} />
      ))}
      {status === "failed" && <Notice danger problem={error} />}
      {!streaming && (
        <div className="actions">
          <Versions {...props} />
          {content && <CopyButton text={content} label="Copy reply" />}
          <IconButton icon={RefreshCw} label="Regenerate" disabled={busy} onClick={regenerate} />
          <span>{facts.filter(Boolean).join(" · ")}</span>
        </div>
      )}
    </article>
  );
});
