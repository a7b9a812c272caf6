import { Content, Item, Portal, Root, Trigger } from "@radix-ui/react-dropdown-menu";
import type { LucideIcon } from "lucide-react";
import { useRef, type ReactElement } from "react";

export interface Choice {
  icon?: LucideIcon;
  label: string;
  note?: string;
  danger?: boolean;
  run: () => void;
}

interface Props {
  choices: (Choice | false)[];
  /** The button that opens it. */
  children: ReactElement;
}

export function Menu({ choices, children }: Props) {
  const button = useRef<HTMLButtonElement>(null);
  const chosen = useRef<Choice>(undefined);

  // A choice runs once the menu has gone, so that it may move the focus or open a dialog.
  function onClosed(event: Event) {
    if (!chosen.current) return;
    event.preventDefault();
    button.current?.focus();
    chosen.current.run();
    chosen.current = undefined;
  }

  return (
    <Root modal={false}>
      <Trigger ref={button} asChild>
        {children}
      </Trigger>
      <Portal>
        <Content
          className="menu"
          align="end"
          sideOffset={4}
          collisionPadding={8}
          onCloseAutoFocus={onClosed}
        >
          {choices.map(
            (choice) =>
              choice && (
                <Item
                  key={choice.label}
                  data-danger={choice.danger}
                  onSelect={() => (chosen.current = choice)}
                >
                  {choice.icon ? <choice.icon /> : <i className="lucide" />} {choice.label}
                  {choice.note && <small>{choice.note}</small>}
                </Item>
              ),
          )}
        </Content>
      </Portal>
    </Root>
  );
}
