import { ChartColumn, Code, Lightbulb, PenLine } from "lucide-react";

import { focusComposer } from "@/lib/focus";
import { Logo } from "../ui/logo";

const IDEAS = [
  { icon: Lightbulb, message: "Explain how a sea breeze forms" },
  { icon: Code, message: "Write a Python function that finds primes" },
  { icon: ChartColumn, message: "Chart my sales: May 12, June 19, July 27" },
  { icon: PenLine, message: "Draft a short thank-you note to my team" },
];

export function Welcome({ onPick }: { onPick: (message: string) => void }) {
  return (
    <div className="welcome">
      <Logo />
      <h2>What’s on your mind?</h2>
      <div className="ideas">
        {IDEAS.map(({ icon: Icon, message }) => (
          <button
            key={message}
            onClick={() => {
              focusComposer();
              onPick(message);
            }}
          >
            <Icon /> {message}
          </button>
        ))}
      </div>
    </div>
  );
}
