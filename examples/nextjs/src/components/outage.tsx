"use client";

import { Logo } from "./ui/logo";

export function Outage({ message }: { message: string }) {
  return (
    <main className="welcome alone">
      <title>Unavailable · Breeze</title>
      <Logo />
      <h1>Breeze is unavailable</h1>
      <p>{message}</p>
      <button className="button" onClick={() => location.reload()}>
        Try again
      </button>
    </main>
  );
}
