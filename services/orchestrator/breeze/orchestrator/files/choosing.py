"""Chooses what the model sees of a conversation's files."""

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from breeze.orchestrator.files.library import Held
from breeze.orchestrator.prompts.evidence import Excerpt, whole_block
from breeze.orchestrator.prompts.passages import Scores, Vectors, ranked
from breeze.v1.chat_pb2 import Source

WHOLE_SHARE = 0.45
# For the template, notes and the shortest reply.
RESERVED_TOKENS = 700
# More than the evidence of any window holds.
MAX_EXCERPTS = 60
# "And what does it cost?" is about what was asked before.
PREVIOUS_WEIGHT = 0.3


def room_beside(question: str, window: int, count: Callable[[str], int]) -> int:
    return window - RESERVED_TOKENS - count(question[: 8 * window])


def whole_files(
    files: Sequence[Held], question: str, window: int, count: Callable[[str], int]
) -> tuple[list[Held], str, list[Source]]:
    """Those that fit their share together, the newest being tried first, and their block."""
    tokens = min(int(window * WHOLE_SHARE), room_beside(question, window, count))
    whole, block, sources = list[Held](), "", list[Source]()
    for held in reversed(files):
        if held.characters + len(block) <= 8 * tokens:
            pages = [
                each.page(place)
                for each in (held, *whole)
                for place in range(len(each.document.sections))
            ]
            if count((tried := whole_block(pages))[0]) <= tokens:
                whole, (block, sources) = [held, *whole], tried
    return whole, block, sources


def match(files: Sequence[Held], question: str) -> tuple[Scores, bool]:
    """The score of every passage of `files` in turn, and whether any bears on `question`."""
    matches = [held.match(question) for held in files]
    return np.concatenate([scores for scores, _ in matches]), any(b.any() for _, b in matches)


def excerpts(
    files: Sequence[Held], scores: Scores, previous: str = "", similarity: Vectors | None = None
) -> list[Excerpt]:
    """Best first, and then the beginning of each file, which says what it is."""
    if previous:
        earlier, _ = match(files, previous)
        scale = min(1, scores.max() / earlier.max()) if scores.any() and earlier.any() else 1
        scores = scores + PREVIOUS_WEIGHT * scale * earlier
    starts = [0, *accumulate(len(held.index) for held in files)]
    # What a large table holds, and its sums, come before any of its rows.
    chosen = [
        Excerpt(held.page(place), 0, section.preface)
        for held in files
        for place, section in enumerate(held.document.sections[:3])
        if section.preface
    ]
    for number in (*ranked(scores, similarity)[:MAX_EXCERPTS].tolist(), *starts[:-1]):
        which = int(np.searchsorted(starts, number, "right")) - 1
        place, start, end = files[which].index.passage(number - starts[which])
        page, section = files[which].page(place), files[which].document.sections[place]
        chosen += [Excerpt(page, 0, section.preface)] * bool(section.preface)
        chosen.append(Excerpt(page, start, end))
    return list(dict.fromkeys(chosen))
