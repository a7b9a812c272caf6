import { useQuery } from "@tanstack/react-query";
import { Check, ChevronDown } from "lucide-react";

import { useSwitches } from "@/hooks/use-switches";
import { route } from "@/lib/cache";
import { changeSwitches } from "@/lib/chat/switches";
import { Menu } from "../ui/menu";

interface Model {
  name: string;
  capabilities: string[];
}

const ABILITIES = new Map([
  ["thinking", "thinks"],
  ["vision", "sees images"],
]);

export function ModelPicker({ id }: { id: string }) {
  const { model } = useSwitches(id);
  const { data = [] } = useQuery({ ...route<Model[]>("/models"), staleTime: 60_000 });
  const choice = (name: string, note: string) => ({
    icon: name === model ? Check : undefined,
    label: name || "Automatic",
    note,
    run: () => changeSwitches(id, { model: name }),
  });
  const models = data
    .filter(({ capabilities }) => !capabilities.includes("embedding"))
    .map(({ name, capabilities }) =>
      choice(name, capabilities.flatMap((each) => ABILITIES.get(each) ?? []).join(", ")),
    );
  return (
    <Menu choices={[choice("", "fits the question"), ...models]}>
      <button className="model" aria-label={`Model: ${model || "Automatic"}`}>
        <span>{model || "Automatic"}</span> <ChevronDown />
      </button>
    </Menu>
  );
}
