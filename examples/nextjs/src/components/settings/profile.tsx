import { useState } from "react";

import { userQuery, useUser } from "@/hooks/use-user";
import { requestJson } from "@/lib/api";
import { cache } from "@/lib/cache";
import { renewAfter } from "@/lib/session";
import type { User } from "@/lib/types";
import { Field, Form, Instructions, NewPassword } from "../ui/form";

async function update(json: object) {
  cache.setQueryData(
    userQuery.queryKey,
    await requestJson<User>("/users/me", { method: "PATCH", json }),
  );
}

function CurrentPassword() {
  return (
    <Field
      label="Current password"
      name="currentPassword"
      type="password"
      autoComplete="current-password"
    />
  );
}

export function Profile() {
  const user = useUser();
  const [email, setEmail] = useState(user.email);
  const moving = email.trim().toLowerCase() !== user.email;
  return (
    <Form
      submit="Save"
      done="Saved."
      run={(fields) => update({ ...fields, email: moving ? email : undefined })}
    >
      <Field label="Name" name="name" autoComplete="name" defaultValue={user.name} />
      <Field
        label="Email"
        type="email"
        autoComplete="email"
        value={email}
        readOnly={!user.hasPassword}
        onChange={({ target }) => setEmail(target.value)}
      />
      {moving && <CurrentPassword />}
      <Instructions label="Instructions for all your chats" defaultValue={user.instructions} />
    </Form>
  );
}

export function Password() {
  const { email, hasPassword } = useUser();
  if (!hasPassword) return <p>You log in with single sign-on, and have no password here.</p>;
  return (
    <Form
      submit="Change password"
      done="Changed."
      run={async (fields, form) => {
        await renewAfter(() => update(fields), email, fields.password!);
        // What is on its way with the old session is dropped, and asked for again.
        void cache.invalidateQueries();
        form.reset();
      }}
    >
      <p>A new password logs you out on every other device.</p>
      <CurrentPassword />
      <NewPassword label="New password" />
    </Form>
  );
}
