import type { Link, Root } from "mdast";
import { findAndReplace, type RegExpMatchObject } from "mdast-util-find-and-replace";

import type { Source } from "../types";

export const CITATION = /[[【]\^?(\d{1,3}(?: ?[-–,，、] ?\d{1,3}){0,20})(?:†[^\]】]{0,40})?[\]】]/g;
const VARIABLE =
  /^(?:\w{1,3}|args|argv|array|data|items|list|matrix|nums|parts|result|rows|values)$|_|[a-z][A-Z\d]|\.\w/;

export function isWebUrl(url = ""): boolean {
  return /^https?:\/\//i.test(url);
}

export function sourceUrl({ url, fileId }: Source): string | undefined {
  if (fileId) return `/api/files/${fileId}/content`;
  return isWebUrl(url) ? url : undefined;
}

export function sourceName({ title, url, page }: Source): string {
  return (title || url) + (page ? `, page ${page}` : "");
}

/** `arr[1]` is an index. A citation that touches a word ends a clause, and the word is prose. */
function isIndex(text: string, at: number): boolean {
  const word = /([A-Za-z_][\w.]*\w|[A-Za-z])(?:\[\d+\])*$/.exec(
    text.slice(Math.max(0, at - 60), at),
  );
  if (!word || text[at] !== "[") return false;
  const endsClause = /^(?:\[[^\]]*\])+(?:[.,;:!?)](?:\s|$)|\n|$)/.test(text.slice(at, at + 60));
  return !endsClause || VARIABLE.test(word[1]!);
}

/** The numbers that a match of CITATION names. None, unless each is a source's. */
export function cited(list: string, text: string, at: number, sources: Source[]): number[] {
  const numbers = list.split(/[,，、]/).flatMap((part) => {
    const [first = 0, last = first] = part.split(/[-–]/).map(Number);
    return Array.from({ length: last - first + 1 }, (_, step) => first + step);
  });
  return numbers.every((number) => sources[number - 1]) && !isIndex(text, at) ? numbers : [];
}

/** A remark plugin that links `[1]`, `[1, 2]`, `[1-3]` and `【2】` to their sources. */
export function remarkCitations(sources: Source[]) {
  function link(_: string, list: string, { input, index }: RegExpMatchObject) {
    const links = cited(list, input, index, sources).map((number): Link => ({
      type: "link",
      url: "",
      children: [],
      data: { hProperties: { dataSource: number } },
    }));
    return links.length > 0 && links;
  }
  return (tree: Root) =>
    findAndReplace(tree, [CITATION, link], { ignore: ["link", "linkReference"] });
}
