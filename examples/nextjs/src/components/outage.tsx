import { Logo } from "./ui/logo";

export function Outage({ message }: { message: string }) {
  return (
    <main className="welcome alone">
      <title>Unavailable · Breeze</title>
      <Logo />
      <h1>Breeze is unavailable</h1>
      <p>{message}</p>
      {/* A link to this page works before its scripts have loaded, and if they never do. */}
      <a className="button" href="">
        Try again
      </a>
    </main>
  );
}
