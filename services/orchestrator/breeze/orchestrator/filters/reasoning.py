"""Separates a `<think>` block that opens a reply. Tags anywhere else are text."""

from enum import Enum, auto

OPEN, CLOSE = "<think>", "</think>"


class _Place(Enum):
    START = auto()
    INSIDE = auto()
    AFTER = auto()
    TEXT = auto()


class ReasoningSplitter:
    """Both methods return (reasoning, text), whose sums do not depend on how the reply is cut."""

    def __init__(self) -> None:
        self._place = _Place.START
        self._held = ""

    def feed(self, piece: str) -> tuple[str, str]:
        if self._place is _Place.TEXT:
            return "", piece
        rest, self._held, reasoning = self._held + piece, "", ""
        if self._place is _Place.START:
            opening = rest.lstrip()
            if opening.startswith(OPEN):
                self._place, rest = _Place.INSIDE, opening.removeprefix(OPEN)
            elif OPEN.startswith(opening):
                self._held, rest = rest, ""
            else:
                self._place = _Place.TEXT
        if self._place is _Place.INSIDE:
            reasoning, closed, rest = rest.partition(CLOSE)
            if closed:
                self._place = _Place.AFTER
            elif (tag := reasoning.rfind("<")) >= 0 and CLOSE.startswith(reasoning[tag:]):
                reasoning, self._held = reasoning[:tag], reasoning[tag:]
        if self._place is _Place.AFTER and (rest := rest.lstrip()):
            self._place = _Place.TEXT
        return reasoning, rest

    def finish(self) -> tuple[str, str]:
        return (self._held, "") if self._place is _Place.INSIDE else ("", self._held)
