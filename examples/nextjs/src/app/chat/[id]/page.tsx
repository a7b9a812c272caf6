import { chatPage } from "@/server/pages";

export default async function ChatPage({ params, searchParams }: PageProps<"/chat/[id]">) {
  return chatPage(`/chat/${(await params).id}`, searchParams);
}
