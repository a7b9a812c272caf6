/** What this browser's tabs tell each other. */
type News = { type: "session"; userId?: string } | { type: "changed" } | { type: "stream" };

let channel: BroadcastChannel | undefined;
const open = () => (channel ??= new BroadcastChannel("breeze"));

export function tellTabs(news: News) {
  open().postMessage(news);
}

export function hearTabs(listener: (news: News) => void): () => void {
  const hear = ({ data }: MessageEvent<News>) => listener(data);
  open().addEventListener("message", hear);
  return () => open().removeEventListener("message", hear);
}
