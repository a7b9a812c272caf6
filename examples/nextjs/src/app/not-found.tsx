import Link from "next/link";

import { Logo } from "@/components/ui/logo";

export default function NotFound() {
  return (
    <main className="welcome alone">
      <title>Page not found · Breeze</title>
      <Logo />
      <h1>There is no such page</h1>
      <Link href="/" prefetch={false} className="button">
        Go to your chats
      </Link>
    </main>
  );
}
