import { useState, useSyncExternalStore, type ComponentProps, type ReactNode } from "react";

import { Dialog } from "./dialog";
import { Notice } from "./notice";

interface Props {
  submit: string;
  /** What to say when it has worked. */
  done?: string;
  danger?: boolean;
  run: (fields: Record<string, string>, form: HTMLFormElement) => unknown;
  onCancel?: () => void;
  children?: ReactNode;
}

const never = () => () => {};

/** A form that runs once at a time, says how it went, and keeps what was typed and the focus. */
export function Form({ submit, done, danger, run, onCancel, children }: Props) {
  const [state, setState] = useState<"pending" | "done" | Error>();
  // Sent before its script runs, a form would reload the page and lose what was typed.
  const scripted = useSyncExternalStore(
    never,
    () => true,
    () => false,
  );

  async function start(form: HTMLFormElement) {
    if (state === "pending") return;
    setState("pending");
    try {
      await run(Object.fromEntries(new FormData(form)) as Record<string, string>, form);
      setState("done");
    } catch (error) {
      setState(error as Error);
    }
  }

  return (
    // POST keeps a password out of the URL if the form is sent before its script has loaded.
    <form
      method="post"
      className="form"
      onChange={() => state === "done" && setState(undefined)}
      onSubmit={(event) => {
        event.preventDefault();
        void start(event.currentTarget);
      }}
    >
      {children}
      {state instanceof Error && <Notice danger problem={state} />}
      <footer>
        {done && <span role="status">{state === "done" && done}</span>}
        {onCancel && (
          <button type="button" className="button" onClick={onCancel}>
            Cancel
          </button>
        )}
        <button
          className={danger ? "button danger" : "button primary"}
          disabled={!scripted}
          aria-disabled={state === "pending"}
        >
          {submit}
        </button>
      </footer>
    </form>
  );
}

/** A form in a dialog, which closes once it has worked. */
export function FormDialog({
  title,
  onClose,
  run,
  ...form
}: Props & { title: string; onClose: () => void }) {
  return (
    <Dialog title={title} onClose={onClose}>
      <Form
        {...form}
        onCancel={onClose}
        run={async (...given) => {
          await run(...given);
          onClose();
        }}
      />
    </Dialog>
  );
}

export function Field({ label, ...input }: { label: string } & ComponentProps<"input">) {
  return (
    <label>
      {label}
      <input required {...input} />
    </label>
  );
}

export function NewPassword(props: ComponentProps<typeof Field>) {
  return (
    <Field
      name="password"
      type="password"
      autoComplete="new-password"
      placeholder="8 characters or more"
      minLength={8}
      {...props}
    />
  );
}

export function Instructions({ label, ...area }: { label: string } & ComponentProps<"textarea">) {
  return (
    <label>
      {label}
      <textarea
        name="instructions"
        dir="auto"
        rows={5}
        placeholder="For example: Answer briefly, and use metric units."
        {...area}
      />
    </label>
  );
}
