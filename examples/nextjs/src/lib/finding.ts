import { Store } from "./store";

/** Counts the search hits that were opened, so that the same one lands a second time. */
export const hitsOpened = new Store(0);

const MARKS = /\p{M}/gu;

/** Where the words are in a text, whatever their case and accents, as the server matches them. */
export function findWords(text: string, words: string): [start: number, end: number][] {
  const fold = (part: string) =>
    part
      .normalize("NFKD")
      .replace(MARKS, "")
      .toLowerCase()
      .replaceAll("ς", "σ")
      .replaceAll("ß", "ss");
  let folded = "";
  const places: number[] = [];
  let place = 0;
  for (const letter of text) {
    folded += fold(letter);
    while (places.length < folded.length) places.push(place);
    place += letter.length;
  }
  const found: [number, number][] = [];
  for (const word of fold(words).match(/\S+/g) ?? []) {
    for (let at = folded.indexOf(word); at >= 0; at = folded.indexOf(word, at + word.length)) {
      found.push([places[at]!, places[at + word.length] ?? text.length]);
    }
  }
  return found.sort(([a], [b]) => a - b);
}

/** Marks the words in an element without changing it, and gives the first. */
export function markWords(element: Element, words: string): Range | undefined {
  const ranges: Range[] = [];
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    for (const [start, end] of findWords(node.textContent!, words)) {
      const range = new Range();
      range.setStart(node, start);
      range.setEnd(node, end);
      if (range.getClientRects().length) ranges.push(range);
    }
  }
  CSS.highlights?.set("found", new Highlight(...ranges));
  return ranges[0];
}

/** A widget is stored as JSON. Its values are what the user saw, and a key stays if it was sought. */
function withoutJson(snippet: string, words: string): string {
  if (!/"\w+": ?["[{\d]/.test(snippet)) return snippet;
  return snippet
    .replace(/"(\w+)": ?/g, (_, key) => (findWords(key, words).length ? `${key} ` : ""))
    .replace(/[",[\]{}]*["[\]{}][",[\]{}]*/g, " ");
}

/** A snippet is a fragment, which no Markdown parser could read, so its marks are just dropped. */
export function plainSnippet(snippet: string, words: string): string {
  return withoutJson(snippet, words)
    .replace(/!?\[([^\]]*)\]\([^)]*(?:\)|$)/g, "$1")
    .replace(/```[\w-]*|`|~~|(?<!\w)\*{1,3}(?=\S)|(?<=\S)\*{1,3}(?!\w)|<br ?\/?>/g, "")
    .replace(/(?<=^|\s)(?:#{1,6} |\|[-:| ]*)|^ *(?:[-*>] )+/gm, " ")
    .replace(/\s+/g, " ");
}
