import { ChevronsUpDown, LogOut, Settings as Gear, Users } from "lucide-react";
import { useState } from "react";

import { useUser } from "@/hooks/use-user";
import { logOut } from "@/lib/session";
import { notify } from "@/lib/toast";
import { Administration } from "../settings/administration";
import { Settings } from "../settings/settings";
import { Menu } from "../ui/menu";

export function Account({ apiUrl }: { apiUrl: string }) {
  const { name, email, role } = useUser();
  const [open, setOpen] = useState<"settings" | "administration">();
  const close = () => setOpen(undefined);
  const failed = ({ message }: Error) => notify({ message: `You are still logged in. ${message}` });
  return (
    <>
      <Menu
        choices={[
          { icon: Gear, label: "Settings", run: () => setOpen("settings") },
          role === "admin" && {
            icon: Users,
            label: "Administration",
            run: () => setOpen("administration"),
          },
          { icon: LogOut, label: "Log out", run: () => logOut().catch(failed) },
        ]}
      >
        <button className="account">
          <span className="avatar" aria-hidden>
            {[...name][0]}
          </span>
          <span>
            <strong>{name}</strong> <small>{email}</small>
          </span>
          <ChevronsUpDown />
        </button>
      </Menu>
      {open === "settings" && <Settings apiUrl={apiUrl} onClose={close} />}
      {open === "administration" && <Administration onClose={close} />}
    </>
  );
}
