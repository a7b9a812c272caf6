import { authPage } from "@/server/pages";

export default function LoginPage({ searchParams }: PageProps<"/login">) {
  return authPage("login", searchParams);
}
