"""Cuts texts into passages, and orders those by how much they bear on a question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from breeze.orchestrator.prompts.terms import ENDING_BITS, Terms

PASSAGE_BYTES = 500
# A sentence or two: in a chat, the same words come back too often to tell longer passages apart.
SHORT_PASSAGE_BYTES = 150
REMEMBERED_BYTES = 32 * 2**20
# What a word that only begins like one of the question's counts for.
KIN_WEIGHT = 0.3
# A passage also gets this share of the score of the two beside it, since a cut may part an answer
# from its heading.
NEIGHBOUR_WEIGHT = 0.25

_BREAKS = (("\n",), (". ", "? ", "! ", "。", "？", "！", "। "), (" ", "，", "、"))

Scores = NDArray[np.float64]
Vectors = NDArray[np.float32]


class Passage(NamedTuple):
    page: int
    start: int
    end: int


@dataclass(frozen=True)
class Index:
    """Two flat arrays, so that it is cheap to store, to join and to keep."""

    # Of each passage: its text's number, its start and end there, and how many terms it has.
    rows: NDArray[np.uint32]
    terms: NDArray[np.uint32]

    @classmethod
    def of(cls, texts: Sequence[str], size: int = PASSAGE_BYTES) -> "Index":
        """`size` is about a passage's UTF-8 bytes."""
        terms = Terms()
        return cls.join([_cut(text, size, terms) for text in texts])

    @classmethod
    def join(cls, cut: Sequence[tuple[bytes, bytes]]) -> "Index":
        index = cls.load(b"".join(rows for rows, _ in cut), b"".join(terms for _, terms in cut))
        index.rows[:, 0] = np.repeat(np.arange(len(cut)), [len(rows) // 16 for rows, _ in cut])
        return index

    @classmethod
    def load(cls, rows: bytes, terms: bytes) -> "Index":
        return cls(np.frombuffer(rows, "<u4").reshape(-1, 4).copy(), np.frombuffer(terms, "<u4"))

    def __len__(self) -> int:
        return len(self.rows)

    def passage(self, number: int) -> Passage:
        return Passage(*self.rows[number, :3].tolist())

    def match(self, question: str, enough: float = 0.3) -> tuple[Scores, NDArray[np.bool_]]:
        """Each passage's BM25 score, and whether it has enough of the question to bear on it."""
        asked = np.array(Terms().asked(question), np.uint32)
        scores, weights, rare = np.zeros((3, len(self)))
        lengths = self.rows[:, 3]
        # A first sieve, by each term's upper half, which is read in place.
        wanted = np.zeros(2**16, bool)
        wanted[asked >> 16] = True
        places = np.flatnonzero(wanted[self.terms.view("<u2")[1::2]])
        if not places.size:
            return scores, scores > 0
        owners = np.searchsorted(np.cumsum(lengths, dtype=np.int64), places, "right")
        order = np.argsort(self.terms[places], kind="stable")
        found, owners = self.terms[places[order]].astype(np.int64), owners[order]
        damping = 1.2 * (0.5 + 0.5 * lengths / lengths.mean())
        whole = 0.0
        for term in asked.tolist():
            kin = term >> ENDING_BITS << ENDING_BITS
            first, end, same, after = found.searchsorted(
                (kin, kin + 2**ENDING_BITS, term, term + 1)
            )
            for hits, share in (
                (owners[first:end], KIN_WEIGHT),
                (owners[same:after], 1 - KIN_WEIGHT),
            ):
                counts = np.bincount(hits)
                times = counts[having := np.flatnonzero(counts > 0)]
                weight = share * np.log(1 + (len(self) + 1) / (max(len(having), 1) + 0.5))
                scores[having] += weight * times * 2.2 / (times + damping[having])
                weights[having] += weight
                whole += weight
            rare[having] += len(having) <= max(3, len(self) // 20)
        return scores, (weights > enough * whole) | ((rare >= 2) & (weights > 0.1 * whole))


def ranked(scores: Scores, similarity: Vectors | None = None) -> NDArray[np.intp]:
    """The numbers of a long text's passages that have a score, best first. `similarity` is that
    of their embeddings to the question's."""
    order = _best_first(scores)
    if similarity is None:
        return order
    # By rank, since a few rare words would outscore any likeness of meaning.
    fused = np.zeros(len(scores))
    for each in (order, _best_first(np.maximum(similarity - similarity.mean(), 0, dtype=float))):
        fused[each] += 1 / (2 + np.arange(len(each)))
    return np.argsort(-fused, kind="stable")[: np.count_nonzero(fused)]


def ranked_passages(texts: Sequence[str], question: str, size: int) -> list[Passage]:
    """The best passage of every text, then all others."""
    index = Index.of(texts, size)
    # The top of a page is worth half a rare term, which serves "summarise this".
    top = np.log(len(index) + 1) / 2 / (1 + index.rows[:, 1] / (8 * size))
    order = np.argsort(-index.match(question)[0] - top, kind="stable")
    passages = [index.passage(number) for number in order]
    best: dict[int, Passage] = {}
    for passage in passages:
        best.setdefault(passage.page, passage)
    return list(dict.fromkeys([*best.values(), *passages]))


class Picker:
    """Picks from texts that mostly come back with every turn, so it remembers their terms."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[bytes, bytes]] = {}
        self._bytes = 0

    def bearing_on(self, texts: Sequence[str], question: str, limit: int = 20) -> list[Passage]:
        """Best first, and the later of two equals. Empty if nothing bears on `question`."""
        if self._bytes > REMEMBERED_BYTES:
            self._known, self._bytes = {}, 0
        terms, known = Terms(), self._known
        for text in texts:
            if hash(text) not in known:
                cut = known[hash(text)] = _cut(text, SHORT_PASSAGE_BYTES, terms)
                self._bytes += 250 + sum(map(len, cut))
        index = Index.join([known[hash(text)] for text in texts])
        # A question to a chat's past has few words, and often only one of them names the subject.
        scores, bearing = index.match(question, enough=0.17)
        numbers = np.flatnonzero(bearing & (scores >= 0.4 * scores.max(initial=0)))
        best = numbers[np.argsort(scores[numbers], kind="stable")[::-1][:limit]]
        return [index.passage(number) for number in best]


def _spans(text: str, size: int) -> Iterator[tuple[int, int]]:
    length = max(2, size * len(text) // max(1, len(text.encode(errors="replace"))))
    start = 0
    while start < len(text):
        end = _break(text, start + length // 2, start + length)
        if not text[start:end].isspace():
            yield start, end
        start = end


def _cut(text: str, size: int, terms: Terms) -> tuple[bytes, bytes]:
    rows: list[int] = []
    found: list[int] = []
    for start, end in _spans(text, size):
        own = terms.of(text[start:end])
        rows += (0, start, end, len(own))
        found += own
    return np.array(rows, "<u4").tobytes(), np.array(found, "<u4").tobytes()


def _break(text: str, earliest: int, latest: int) -> int:
    """The end of a line if there is one in reach, else of a sentence, else of a word."""
    if latest >= len(text):
        return len(text)
    for marks in _BREAKS:
        if (found := max(text.rfind(mark, earliest, latest) for mark in marks)) >= 0:
            return found + 1
    return latest


def _best_first(scores: Scores) -> NDArray[np.intp]:
    padded = np.pad(scores, 1)
    scores = scores + NEIGHBOUR_WEIGHT * (padded[:-2] + padded[2:])
    numbers = np.flatnonzero(scores)
    return numbers[np.argsort(-scores[numbers], kind="stable")]
