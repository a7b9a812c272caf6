import "@fontsource-variable/inter";
import "@/styles/base.css";
import "@/styles/auth.css";
import "@/styles/sidebar.css";
import "@/styles/overlays.css";
import "@/styles/chat.css";
import "@/styles/composer.css";
import "@/styles/markdown.css";
import "@/styles/widgets.css";
import "@/styles/settings.css";
import "@/styles/touch.css";

import type { Viewport } from "next";
import { cookies } from "next/headers";

export const viewport: Viewport = { interactiveWidget: "resizes-content" };

export default async function RootLayout({ children }: LayoutProps<"/">) {
  const theme = (await cookies()).get("theme")?.value;
  return (
    <html lang="en" data-theme={theme}>
      <body>{children}</body>
    </html>
  );
}
