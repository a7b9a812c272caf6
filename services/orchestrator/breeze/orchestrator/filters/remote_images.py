"""Keeps a reply that was written from web text from making a browser load anything.

A page can tell the model to show an image whose URL holds the conversation. So a Markdown image
becomes a link, and an HTML tag that could name a URL becomes text. Code stays as it is.
"""

import re

from breeze.orchestrator.filters.code import Code, Place

# A widget's strings may be rendered as Markdown, so JSON's escapes count as what they stand for.
_BANG = r"(?:!|\\u0021)"
_HALF_ESCAPE = r"\\(?:u[0-9a-f]{0,3})?"
# A tag that closes after only this has no attribute with a value, as in `List<String>`.
_HARMLESS = r'[^<>="\\\r\n]{0,60}'
_OPENER = re.compile(
    rf"{_BANG}(?=\[|\\u005b)|\\u003c"
    rf"|<(?=\\|style|script|[a-z](?!{_HARMLESS}(?:>|\Z)))",
    re.ASCII | re.IGNORECASE,
)
_UNDECIDED = re.compile(
    rf"(?:{_BANG}(?:{_HALF_ESCAPE})?|{_HALF_ESCAPE}|<(?:[a-z]{_HARMLESS})?)\Z",
    re.ASCII | re.IGNORECASE,
)
_LONGEST_UNDECIDED = 62
# An escape stays an escape, since its backslash may be the second of a pair.
_LOOK_ALIKES = {"!": "！", "<": "‹", r"\u0021": r"\uff01", r"\u003c": r"\u2039"}
_MAY_MATTER = re.compile(r"[!<\\]")
# Where to look again whether an opener is inline code: after backticks, and at a paragraph's end.
_CHECKPOINT = re.compile(r"`(?=[^`])|(?P<blank>(?:\n|\r(?!\n))[ \t]*[\r\n])")


class ImageGuard:
    """The output does not depend on how the reply is cut into pieces."""

    def __init__(self) -> None:
        self._code = Code()
        self._held = ""
        # While the held text begins with an opener that may be inline code: how far it was read.
        self._tried: int | None = None

    def feed(self, text: str) -> str:
        if not self._held and not _MAY_MATTER.search(text):
            self._code.add(text)
            return text
        self._held += text
        return self._release(final=False)

    def finish(self) -> str:
        return self._release(final=True)

    def _release(self, *, final: bool) -> str:
        text, position, out = self._held, 0, []

        def send(piece: str) -> None:
            self._code.add(piece)
            out.append(piece)

        tail = None if final else _UNDECIDED.search(text, max(0, len(text) - _LONGEST_UNDECIDED))
        end = tail.start() if tail else len(text)
        while (opener := _OPENER.search(text, position)) and opener.start() < end:
            send(text[position : opener.start()])
            position = opener.start()
            place = self._code.place() if self._tried is None else Place.UNDECIDED
            length = self._span(text, position, final) if place is Place.UNDECIDED else 0
            if length is None:
                end = position
                break
            send(text[position : position + length] or _disarmed(opener[0], place))
            position += length or len(opener[0])
        end = max(end, position)
        send(text[position:end])
        self._held = text[end:]
        return "".join(out)

    def _span(self, text: str, start: int, final: bool) -> int | None:
        """How much from `start` on is inline code, or None while that is open."""
        tried, self._tried = self._tried or 0, None
        for point in _CHECKPOINT.finditer(text, start + tried):
            whole, tried = bool(point["blank"]), point.end() - start
            length = self._code.span_ahead(text[start : point.end()], whole=whole)
            if length or whole:
                return length
        if final:
            return self._code.span_ahead(text[start:], whole=True)
        self._tried = max(tried, len(text.rstrip(" \t\r\n")) - start - 1)
        return None


def _disarmed(opener: str, place: Place) -> str:
    if place is Place.WIDGET:
        # Some of a widget's strings have a greatest length, so nothing may be added.
        return _LOOK_ALIKES[opener.lower()]
    return opener if place is Place.CODE or opener.startswith("\\") else f"{opener} "
