import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { request, requestJson } from "@/lib/api";
import { route } from "@/lib/cache";
import { CodeBlock } from "../markdown/code-block";
import { Field, Form, FormDialog } from "../ui/form";
import { LoadError } from "../ui/notice";

const PATH = "/users/me/keys";

interface Key {
  id: string;
  name: string;
  prefix: string;
  lastUsedAt: string | null;
  /** Only in the answer that made it. */
  key?: string;
}

function example(apiUrl: string, key: string): string {
  return `curl ${apiUrl}/v1/chat/completions \\
  -H "Authorization: Bearer ${key}" \\
  -H "Content-Type: application/json" \\
  -d '{"model": "breeze", "messages": [{"role": "user", "content": "Hello"}]}'`;
}

export function Keys({ apiUrl }: { apiUrl: string }) {
  const keys = useQuery(route<Key[]>(PATH));
  const [made, setMade] = useState<Key>();
  const [revoking, setRevoking] = useState<Key>();

  async function create(json: object, form: HTMLFormElement) {
    setMade(await requestJson<Key>(PATH, { method: "POST", json }));
    form.reset();
    await keys.refetch();
  }

  async function revoke({ id }: Key) {
    await request(`${PATH}/${id}`, { method: "DELETE" });
    if (made?.id === id) setMade(undefined);
    await keys.refetch();
  }

  return (
    <>
      <Form submit="Create key" run={create}>
        <p>A key lets a program that speaks OpenAI’s API use these models as you.</p>
        <Field label="What is it for?" name="name" placeholder="For example: my editor" />
      </Form>
      {made?.key && (
        <>
          <p role="status">Copy it now. It is shown only this once.</p>
          <CodeBlock language="key" source={made.key} />
          <CodeBlock language="sh" source={example(apiUrl, made.key)} />
        </>
      )}
      <LoadError query={keys} />
      <ul className="entries">
        {keys.data?.map((key) => (
          <li key={key.id}>
            <span>
              <strong>{key.name}</strong>
              <small>
                {key.prefix}… ·{" "}
                {key.lastUsedAt
                  ? `Last used ${new Date(key.lastUsedAt).toLocaleDateString()}`
                  : "Never used"}
              </small>
            </span>
            <button
              className="button"
              aria-label={`Revoke ${key.name}`}
              onClick={() => setRevoking(key)}
            >
              Revoke
            </button>
          </li>
        ))}
      </ul>
      {revoking && (
        <FormDialog
          title="Revoke this key?"
          submit="Revoke"
          danger
          run={() => revoke(revoking)}
          onClose={() => setRevoking(undefined)}
        >
          <p>Programs that use “{revoking.name}” will stop working.</p>
        </FormDialog>
      )}
    </>
  );
}
