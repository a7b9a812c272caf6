import { Wind } from "lucide-react";

export function Logo() {
  return (
    <span className="logo">
      <Wind />
    </span>
  );
}
