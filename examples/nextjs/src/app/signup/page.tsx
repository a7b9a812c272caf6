import { authPage } from "@/server/pages";

export default function SignupPage({ searchParams }: PageProps<"/signup">) {
  return authPage("signup", searchParams);
}
