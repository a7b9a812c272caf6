import type { ComponentProps } from "react";

/** A table that scrolls sideways, also by keyboard, when it is too wide. */
export function TableFrame(props: ComponentProps<"table">) {
  return (
    <div className="table-frame" tabIndex={0}>
      <table {...props} />
    </div>
  );
}
