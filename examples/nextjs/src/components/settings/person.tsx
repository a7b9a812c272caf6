import { Ban, Ellipsis, Gauge, KeyRound, Link, Shield, Trash2 } from "lucide-react";
import { useState } from "react";

import { userQuery } from "@/hooks/use-user";
import { request } from "@/lib/api";
import { cache } from "@/lib/cache";
import { notify } from "@/lib/toast";
import type { User } from "@/lib/types";
import { Field, FormDialog, NewPassword } from "../ui/form";
import { IconButton } from "../ui/icon-button";
import { Menu } from "../ui/menu";

export function Person({ person }: { person: User }) {
  const { id, name, email, role, disabled, tokensPerDay, sso } = person;
  const [doing, setDoing] = useState<"password" | "limit" | "erase">();
  const close = () => setDoing(undefined);
  const isAdmin = role === "admin";

  async function call(method: string, json?: object) {
    await request(`/admin/users/${id}`, { method, json });
    void cache.invalidateQueries(userQuery);
    await cache.invalidateQueries({ queryKey: ["admin/users"] });
  }
  const change = (json: Partial<User>) => () => call("PATCH", json).catch(notify);

  const facts = [
    email,
    isAdmin && "Administrator",
    disabled && "Disabled",
    sso === "invited" && "Invited",
    tokensPerDay !== null && `${tokensPerDay.toLocaleString("en")} tokens a day`,
  ];
  return (
    <li>
      <span>
        <strong>{name}</strong> <small>{facts.filter(Boolean).join(" · ")}</small>
      </span>
      <Menu
        choices={[
          {
            icon: Shield,
            label: isAdmin ? "Make an ordinary user" : "Make an administrator",
            run: change({ role: isAdmin ? "user" : "admin" }),
          },
          { icon: Gauge, label: "Set a daily limit", run: () => setDoing("limit") },
          { icon: KeyRound, label: "Set a password", run: () => setDoing("password") },
          sso === "none" && {
            icon: Link,
            label: "Invite to single sign-on",
            run: change({ sso: "invited" }),
          },
          {
            icon: Ban,
            label: disabled ? "Enable" : "Disable",
            run: change({ disabled: !disabled }),
          },
          { icon: Trash2, label: "Erase", danger: true, run: () => setDoing("erase") },
        ]}
      >
        <IconButton icon={Ellipsis} label={`Options for ${email}`} />
      </Menu>
      {doing === "limit" && (
        <FormDialog
          title={`Daily limit for ${name}`}
          submit="Save"
          run={({ limit }) => call("PATCH", { tokensPerDay: limit ? Number(limit) : null })}
          onClose={close}
        >
          <Field
            label="Tokens a day, or nothing for the default"
            name="limit"
            type="number"
            min={0}
            required={false}
            defaultValue={tokensPerDay ?? ""}
          />
        </FormDialog>
      )}
      {doing === "password" && (
        <FormDialog
          title={`New password for ${name}`}
          submit="Save"
          run={(json) => call("PATCH", json)}
          onClose={close}
        >
          <NewPassword label="Password" />
          <p>This logs them out everywhere.</p>
        </FormDialog>
      )}
      {doing === "erase" && (
        <FormDialog
          title="Erase this account?"
          submit="Erase for good"
          danger
          run={() => call("DELETE")}
          onClose={close}
        >
          <p>{email} and all its chats, files and keys will be erased.</p>
        </FormDialog>
      )}
    </li>
  );
}
