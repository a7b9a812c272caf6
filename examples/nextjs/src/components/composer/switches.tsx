import { Brain, ChartColumn, Globe, type LucideIcon } from "lucide-react";

import { useSwitches } from "@/hooks/use-switches";
import { changeSwitches } from "@/lib/chat/switches";
import type { Mode } from "@/lib/types";

const SEARCH = { auto: "auto", on: "always", off: false } as const;

export function Switches({ id }: { id: string }) {
  const { thinking, web_search, genui } = useSwitches(id);
  const search = web_search === "always" ? "on" : web_search ? "auto" : "off";
  return (
    <>
      <button
        type="button"
        className="switch"
        aria-label="Think"
        aria-pressed={thinking}
        data-mode={thinking ? "on" : "off"}
        onClick={() => changeSwitches(id, { thinking: !thinking })}
      >
        <Brain /> <span>Think</span>
      </button>
      <ModeSwitch
        icon={Globe}
        label="Search"
        mode={search}
        onChange={(mode) => changeSwitches(id, { web_search: SEARCH[mode] })}
      />
      <ModeSwitch
        icon={ChartColumn}
        label="Widgets"
        mode={genui}
        onChange={(genui) => changeSwitches(id, { genui })}
      />
    </>
  );
}

interface ModeProps {
  icon: LucideIcon;
  label: string;
  mode: Mode;
  onChange: (mode: Mode) => void;
}

function ModeSwitch({ icon: Icon, label, mode, onChange }: ModeProps) {
  return (
    <div className="switch" data-mode={mode}>
      <Icon /> <span aria-hidden>{label}</span> <small aria-hidden>{mode}</small>
      <select
        aria-label={label}
        value={mode}
        onChange={({ target }) => onChange(target.value as Mode)}
      >
        <option value="auto">Auto</option>
        <option value="on">On</option>
        <option value="off">Off</option>
      </select>
    </div>
  );
}
