"""A string that may be as long as a request, and so is never copied in one step.

A copy of 64 MiB holds the GIL for 20 ms, and for 170 ms where a virtual machine has to fetch the
pages first. One emoji makes a Python string four times as large.
"""

from collections.abc import Iterator

# At most a megabyte of UTF-8.
SLICE_CHARACTERS = 2**18


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


class Text:
    """`len` is in characters, and `size` in bytes of UTF-8."""

    __slots__ = ("_pieces", "blank", "size")

    def __init__(self, *pieces: str) -> None:
        self._pieces: list[str] = []
        self.size, self.blank = 0, True
        for piece in pieces:
            self.add(piece)

    def add(self, piece: str) -> None:
        self._pieces.append(piece)
        self.size += byte_length(piece)
        self.blank = self.blank and (not piece or piece.isspace())

    def after(self, head: str) -> "Text":
        joined = Text(head)
        joined._pieces += self._pieces
        joined.size += self.size
        joined.blank &= self.blank
        return joined

    def slices(self) -> Iterator[str]:
        """An empty text has none."""
        for piece in self._pieces:
            yield from slices(piece)

    def beginning(self, characters: int) -> str:
        taken = []
        for piece in self._pieces:
            taken.append(piece[:characters])
            if (characters := characters - len(piece)) <= 0:
                break
        return "".join(taken)

    def __len__(self) -> int:
        return sum(map(len, self._pieces))

    def __str__(self) -> str:
        return "".join(self._pieces)


def slices(text: str) -> Iterator[str]:
    for start in range(0, len(text), SLICE_CHARACTERS):
        yield text[start : start + SLICE_CHARACTERS]
