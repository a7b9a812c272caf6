import { chatPage } from "@/server/pages";

export default function NewChatPage({ searchParams }: PageProps<"/">) {
  return chatPage("/", searchParams);
}
