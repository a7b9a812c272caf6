"""Tells, with no model call, that a message surely needs no tool. In any doubt a model decides.

A sentence must have no word of gate_cues.txt, and score well in a logistic regression, whose
weights `python -m evals.fit_gate` writes.
"""

import math
import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from pathlib import Path

WEIGHTS = Path(__file__).with_name("gate.tsv")
# In a longer message, a request could hide among the words that were pasted.
MAX_CHARACTERS = 400
# The log-odds that every sentence must reach.
THRESHOLD = 2.5
# A sentence with a smaller share of known features is in a language that was not learned.
MIN_KNOWN = 0.35

_SENTENCE_END = re.compile(r"[.?!]+(?:\s+|$)|[。؟।\n]|(?<=[^\0-\u2fff])[?!]")
_LATIN_ACCENT = re.compile(r"(?<=[a-zA-Z])[\u0300-\u036f]+")
# Chinese and Japanese have no spaces, so there each character is a word.
_WORD = re.compile(r"[\u3040-\u9fff]|(?:(?![\u3040-\u9fff])[\w\u0900-\u0dff])+|[^\s,'’\"¿¡]")
_YEAR_OR_ADDRESS = re.compile(r"(?<!\d)20[2-9]\d(?!\d)|://|www\.|\w\.(?:com|org|net|io)\b")
# What stands before a colon when the rest is only text to work on.
_EDIT = re.compile(
    r"(?i)\b(translate|proofread|re(write|phrase|word)|paraphrase|^correct|tradu|corri|korrigier"
    r"|[uü]bersetz|vertaal|przetłumacz|översätt|çevir|terjemah|перев[еі]д|переклад|исправь|ترجم)"
    r"|\b(summari[sz]e|shorten|fix|improve|tidy|clean up|polish|make)\b.*"
    r"\b(this|these|my|following|grammar|spelling)\b|翻译|润色|翻訳|添削|번역|अनुवाद"
)

Weights = Mapping[str, float]


def is_plain(message: str, *, after_pages: bool = False) -> bool:
    """`after_pages`: the conversation has pages, whose text is gone unless they are read again."""
    always, with_pages = load_weights()
    return score(message, always) >= THRESHOLD and (
        not after_pages or score(message, with_pages) >= THRESHOLD
    )


def score(message: str, weights: Weights) -> float:
    """The log-odds of the least plain sentence, so that no other can carry it through."""
    return min((_score(each, weights) for each in sentences(message)), default=0)


def sentences(message: str) -> list[str]:
    """Those that may ask for something. None, if the message must not pass whatever they say."""
    text = unicodedata.normalize("NFKC", message.lstrip()[:MAX_CHARACTERS])
    request, colon, material = text.partition(":")
    if _YEAR_OR_ADDRESS.search(text):
        return []
    if material.strip() and _EDIT.search(_SENTENCE_END.split(request)[-1]):
        text = request + colon
    elif len(message.strip()) > MAX_CHARACTERS:
        return []
    return [each for each in _SENTENCE_END.split(text) if each.strip()]


def features(sentence: str) -> set[str]:
    """Words, pairs of words, pieces of words, and whether something is named."""
    typed = _words(sentence)
    words = [word.lower() for word in typed]
    found = {f"{a} {b}" for a, b in zip(["^", *words], [*words, "$"], strict=True)}
    for word in (f"<{word}>" for word in words):
        sizes = (2, 3) if "가" <= word[1] <= "힣" else (4,)
        found |= {word, *(word[at : at + n] for n in sizes for at in range(len(word) - n + 1))}
    if any(word[0].isupper() for word in typed[1:] if word != "I"):
        found.add("NAME")
    return found | {"BIAS"}


def as_whole(sentence: str) -> str:
    """The name under which the weights may give a stock phrase a score of its own."""
    return _whole(_words(sentence.lower()))


def _whole(words: list[str]) -> str:
    return " ".join(["WHOLE", *words])


def _score(sentence: str, weights: Weights) -> float:
    words = _words(sentence.lower())
    if own := weights.get(_whole(words)):
        return own
    found = features(sentence)
    known = [weights[feature] for feature in found if feature in weights]
    phrases = (tuple(words[at : at + n]) for n in range(1, 6) for at in range(len(words)))
    if len(known) < MIN_KNOWN * len(found) or not _cues().isdisjoint(phrases):
        return 0
    return sum(known) / math.sqrt(len(found))


def _words(text: str) -> list[str]:
    bare = _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", text))
    return _WORD.findall(re.sub(r"\d+", "0", unicodedata.normalize("NFC", bare)))


@cache
def _cues() -> set[tuple[str, ...]]:
    _, _, listed = WEIGHTS.with_name("gate_cues.txt").read_text("utf-8").lower().partition("\n")
    return {tuple(_words(cue.replace("_", " "))) for cue in listed.split()}


@cache
def load_weights() -> list[Weights]:
    """Slow enough to hold up streams, so call it before serving."""
    # There are few distinct weights, so they share their floats.
    always, with_pages, number = dict[str, float](), dict[str, float](), cache(float)
    with WEIGHTS.open(encoding="utf-8") as lines:
        for name, first, second in (line.split("\t") for line in lines):
            always[name], with_pages[name] = number(first), number(second)
    return [always, with_pages]
