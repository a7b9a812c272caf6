import { Content, List, Root, Trigger } from "@radix-ui/react-tabs";
import type { ReactNode } from "react";

export function Panels({ panels }: { panels: [label: string, content: ReactNode][] }) {
  return (
    <Root defaultValue="0" className="panels">
      <List>
        {panels.map(([label], index) => (
          <Trigger key={index} value={String(index)}>
            {label}
          </Trigger>
        ))}
      </List>
      {panels.map(([, content], index) => (
        <Content key={index} value={String(index)}>
          {content}
        </Content>
      ))}
    </Root>
  );
}
