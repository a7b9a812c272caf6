import { SunMoon } from "lucide-react";

import { IconButton } from "../ui/icon-button";

// A cookie, so that the server renders the chosen theme and nothing flashes.
function choose(theme: "light" | "dark") {
  document.documentElement.dataset.theme = theme;
  document.cookie = `theme=${theme}; path=/; max-age=31536000; samesite=lax`;
}

function toggle() {
  const dark = getComputedStyle(document.documentElement).colorScheme === "dark";
  choose(dark ? "light" : "dark");
}

export function ThemeToggle() {
  return <IconButton icon={SunMoon} label="Switch theme" onClick={toggle} />;
}
