import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { useState } from "react";

import { request } from "@/lib/api";
import { pagedRoute } from "@/lib/cache";
import type { User } from "@/lib/types";
import { Field, FormDialog, NewPassword } from "../ui/form";
import { LoadError } from "../ui/notice";
import { Person } from "./person";

export function People() {
  const [q, setQ] = useState("");
  const [adding, setAdding] = useState(false);
  const people = useInfiniteQuery({
    ...pagedRoute<User[]>(`/admin/users?${new URLSearchParams({ q: q.trim(), limit: "50" })}`),
    placeholderData: keepPreviousData,
  });
  const found = people.data?.pages.flatMap(({ body }) => body);

  async function add({ password, ...person }: Record<string, string>) {
    await request("/admin/users", {
      method: "POST",
      json: { ...person, password: password || undefined },
    });
    await people.refetch();
  }

  return (
    <>
      <div className="filter">
        <input
          type="search"
          aria-label="Find people"
          placeholder="Find by name or email"
          value={q}
          onChange={({ target }) => setQ(target.value)}
        />
        <button className="button" onClick={() => setAdding(true)}>
          Add person
        </button>
      </div>
      <LoadError query={people} />
      <ul className="entries">
        {found?.map((person) => (
          <Person key={person.id} person={person} />
        ))}
      </ul>
      {found?.length === 0 && <p role="status">Nobody matches.</p>}
      {people.hasNextPage && (
        <button className="button" onClick={() => people.fetchNextPage()}>
          More people
        </button>
      )}
      {adding && (
        <FormDialog title="Add a person" submit="Add" run={add} onClose={() => setAdding(false)}>
          <Field label="Name" name="name" autoComplete="off" />
          <Field label="Email" name="email" type="email" autoComplete="off" />
          <NewPassword label="Password, or none for single sign-on" required={false} />
        </FormDialog>
      )}
    </>
  );
}
