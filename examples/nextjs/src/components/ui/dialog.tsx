import { Close, Content, Overlay, Portal, Root, Title } from "@radix-ui/react-dialog";
import { X } from "lucide-react";
import { useState, type ReactNode } from "react";

import { IconButton } from "./icon-button";

interface Props {
  title: string;
  className?: string;
  onClose: () => void;
  children: ReactNode;
}

/** A modal, open while mounted. It gives the focus back, unless something else has taken it. */
export function Dialog({ title, className = "", onClose, children }: Props) {
  const [opener] = useState(() => document.activeElement as HTMLElement | null);
  return (
    <Root open onOpenChange={onClose}>
      <Portal>
        <Overlay className="backdrop">
          <Content
            className={`dialog ${className}`}
            aria-describedby={undefined}
            onEscapeKeyDown={(event) => event.isComposing && event.preventDefault()}
            onCloseAutoFocus={() => {
              if (document.activeElement !== document.body) return;
              (opener?.isConnected
                ? opener
                : [...document.querySelectorAll<HTMLElement>("main, .dialog")].at(-1)
              )?.focus();
            }}
          >
            <Title>{title}</Title>
            {children}
            <Close asChild>
              <IconButton icon={X} label="Close" className="close" />
            </Close>
          </Content>
        </Overlay>
      </Portal>
    </Root>
  );
}
