import { request } from "../api";

/** Where an image is that another client stored in a message itself. */
export function inlineImagePath(id: string, messageId: string, place: number): string {
  return `/conversations/${id}/messages/${messageId}/images/${place}`;
}

/** The same as a data URL, for an edit that keeps it and removes another. */
export async function inlineImage(id: string, messageId: string, place: number): Promise<string> {
  const image = await (await request(inlineImagePath(id, messageId, place))).blob();
  const reader = new FileReader();
  reader.readAsDataURL(image);
  await new Promise((resolve) => (reader.onloadend = resolve));
  return reader.result as string;
}
