import { Dialog } from "../ui/dialog";
import { Panels } from "../ui/panels";
import { People } from "./people";
import { AllUsage } from "./usage";

export function Administration({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Administration" className="settings" onClose={onClose}>
      <Panels panels={Object.entries({ People: <People />, Usage: <AllUsage /> })} />
    </Dialog>
  );
}
