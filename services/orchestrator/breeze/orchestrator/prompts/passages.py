"""Cuts pages into passages, and orders those by how much they bear on a question."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

MAX_TERMS = 128

_URL = re.compile(r"https?://[!-~]+")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = regex.compile(rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_BREAKS = (("\n",), (". ", "? ", "! ", "。", "？", "！", "। "), (" ", "，", "、"))


@dataclass(frozen=True, order=True)
class Passage:
    page: int
    start: int
    end: int


def ranked_passages(texts: Sequence[str], question: str, size: int) -> list[Passage]:
    """The best passage of every text, then all others. `size` is about a passage's UTF-8 bytes."""
    terms = _terms(question)
    hits: dict[Passage, list[str]] = {}
    for page, text in enumerate(texts):
        for start, end in _spans(text, size):
            folded = _fold(text[start:end])
            hits[Passage(page, start, end)] = [term for term in terms if term in folded]
    # A term that is everywhere says little, which spares us a list of stop words per language.
    spread = Counter(term for found in hits.values() for term in found)
    weight = {term: math.log((len(hits) + 1) / count) for term, count in spread.items()}
    # The top of a page is worth half a rare term, which serves "summarise this".
    top = math.log(len(hits) + 1) / 2

    def score(passage: Passage) -> float:
        return sum(weight[term] for term in hits[passage]) + top / (1 + passage.start / (8 * size))

    ranked = sorted(hits, key=score, reverse=True)
    best: dict[int, Passage] = {}
    for passage in ranked:
        best.setdefault(passage.page, passage)
    return list(dict.fromkeys([*best.values(), *ranked]))


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize(
        "NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    ).casefold()


def _terms(question: str) -> list[str]:
    # In a long message, the question stands before or after what was pasted.
    ends = question if len(question) <= 1000 else f"{question[:500]} {question[-500:]}"
    terms: list[str] = []
    for word in _WORD.finditer(_URL.sub(" ", _fold(ends))):
        if run := word[1]:
            # Without spaces to go by, pairs of characters stand in for words.
            terms += [run[index : index + 2] for index in range(max(1, len(run) - 1))]
        elif len(word[0]) > 1:
            terms.append(_stem(word[0]))
    distinct = list(dict.fromkeys(terms))
    half = MAX_TERMS // 2
    return distinct if len(distinct) <= MAX_TERMS else distinct[:half] + distinct[-half:]


def _stem(word: str) -> str:
    """The start of a word also matches its other endings, in most languages."""
    return word[: min(6, max(4, len(word) - 1))] if word.isalpha() else word


def _spans(text: str, size: int) -> Iterator[tuple[int, int]]:
    length = max(2, size * len(text) // max(1, len(text.encode(errors="replace"))))
    start = 0
    while start < len(text):
        end = _break(text, start + length // 2, start + length)
        if not text[start:end].isspace():
            yield start, end
        start = end


def _break(text: str, earliest: int, latest: int) -> int:
    """The end of a line if there is one in reach, else of a sentence, else of a word."""
    if latest >= len(text):
        return len(text)
    for marks in _BREAKS:
        if (found := max(text.rfind(mark, earliest, latest) for mark in marks)) >= 0:
            return found + 1
    return latest
