"""Separates a block of reasoning that opens a reply. Tags anywhere else are text."""

from enum import Enum, auto

# {opening: closing}, as the families of models write them.
TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
}


class _Place(Enum):
    START = auto()
    INSIDE = auto()
    AFTER = auto()
    TEXT = auto()


class ReasoningSplitter:
    """Both methods return (reasoning, text), whose sums do not depend on how the reply is cut."""

    def __init__(self) -> None:
        self._place = _Place.START
        self._held = self._close = ""

    def feed(self, piece: str) -> tuple[str, str]:
        if self._place is _Place.TEXT:
            return "", piece
        rest, self._held, reasoning = self._held + piece, "", ""
        if self._place is _Place.START:
            opening = rest.lstrip()
            if tag := next(filter(opening.startswith, TAGS), None):
                self._place, self._close, rest = _Place.INSIDE, TAGS[tag], opening[len(tag) :]
            elif any(tag.startswith(opening) for tag in TAGS):
                self._held, rest = rest, ""
            else:
                self._place = _Place.TEXT
        if self._place is _Place.INSIDE:
            reasoning, closed, rest = rest.partition(self._close)
            if closed:
                self._place = _Place.AFTER
            elif (at := reasoning.rfind(self._close[0])) >= 0 and self._close.startswith(
                reasoning[at:]
            ):
                reasoning, self._held = reasoning[:at], reasoning[at:]
        if self._place is _Place.AFTER and (rest := rest.lstrip()):
            self._place = _Place.TEXT
        return reasoning, rest

    def finish(self) -> tuple[str, str]:
        return (self._held, "") if self._place is _Place.INSIDE else ("", self._held)
