"""Counts tokens, erring a little on the high side, with no call to the server."""

import math
import re
from collections.abc import Iterable

# Where tokenizers split text before they look anything up. Some split less, which costs less.
_PIECES = re.compile(r" ?[^\W\d_]{1,64}|\d| ?(?:[^\s\w]|_){1,64}|\s{1,64}(?!\S)|\s")
# With no vocabulary: five letters, two capitals, four spaces or any other byte make a token.
_GUESSED_TOKENS = re.compile(rb" ?[A-Z]?[a-z]{1,5}| ?[A-Z]{1,2}| {1,4}|.", re.DOTALL)
_LONGEST_TOKEN = 16
# Taking the longest match finds slightly fewer tokens than a real tokenizer's merges do.
_MARGIN = 1.08
_REMEMBERED = 20_000


def _byte_letters() -> dict[int, int]:
    """Byte-level vocabularies spell the bytes that do not print as letters from U+0100 on."""
    unprintable = [*range(33), *range(127, 161), 173]
    return {byte: 256 + place for place, byte in enumerate(unprintable)}


class TokenCounter:
    """Uses the model's vocabulary where the server gives it. Without one, text outside ASCII counts
    as a token per byte, which is safe but wastes most of the window."""

    def __init__(self, vocabulary: Iterable[str] = ()) -> None:
        # A loop, since building the set in one call would hold the GIL throughout.
        self._vocabulary = {token for token in vocabulary if token}
        self._byte_letters = _byte_letters() if "Ġthe" in self._vocabulary else None
        self._counts: dict[int, int] = {}

    def count(self, text: str) -> int:
        """History comes back with every turn, so counts are remembered."""
        key = hash(text)
        if (tokens := self._counts.get(key)) is None:
            if self._vocabulary:
                pieces = _PIECES.findall(text)
                tokens = math.ceil(sum(map(self._count_piece, pieces)) * _MARGIN)
            else:
                tokens = len(_GUESSED_TOKENS.findall(text.encode()))
            if len(self._counts) >= _REMEMBERED:
                self._counts.clear()
            self._counts[key] = tokens
        return tokens

    def count_up_to(self, text: str, limit: int) -> int:
        """Like `count`, but quick and rough for a text that is far past `limit` tokens."""
        if len(text) <= 16 * max(limit, 64):
            return self.count(text)
        sample = text[:4096]
        return max(limit + 1, self.count(sample) * len(text) // len(sample))

    def _count_piece(self, piece: str) -> int:
        if self._byte_letters:
            piece = piece.encode().decode("latin-1").translate(self._byte_letters)
        else:
            piece = piece.replace(" ", "▁")
        if piece in self._vocabulary:
            return 1
        tokens = start = 0
        while start < len(piece):
            end = min(len(piece), start + _LONGEST_TOKEN)
            while end > start + 1 and piece[start:end] not in self._vocabulary:
                end -= 1
            known = self._byte_letters or piece[start:end] in self._vocabulary
            tokens += 1 if known else len(piece[start].encode())
            start = end
        return tokens
