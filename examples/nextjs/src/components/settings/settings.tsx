import { Dialog } from "../ui/dialog";
import { Panels } from "../ui/panels";
import { Data } from "./data";
import { Keys } from "./keys";
import { Password, Profile } from "./profile";
import { OwnUsage } from "./usage";

export function Settings({ apiUrl, onClose }: { apiUrl: string; onClose: () => void }) {
  return (
    <Dialog title="Settings" className="settings" onClose={onClose}>
      <Panels
        panels={Object.entries({
          Profile: <Profile />,
          Password: <Password />,
          Keys: <Keys apiUrl={apiUrl} />,
          Usage: <OwnUsage />,
          Data: <Data />,
        })}
      />
    </Dialog>
  );
}
