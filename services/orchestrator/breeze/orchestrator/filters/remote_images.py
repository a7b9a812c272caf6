"""Keeps a reply that was written from web text from making a browser load anything.

A page can tell the model to show an image whose URL holds the conversation. So a Markdown image
becomes a link, and an HTML tag that could name a URL becomes text.
"""

import re

from breeze.orchestrator.filters.code_fences import CodeFences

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


class ImageGuard:
    """The output does not depend on how the reply is cut into pieces."""

    def __init__(self) -> None:
        self._held = ""
        self._fences = CodeFences()

    def feed(self, text: str) -> str:
        text = self._held + text
        undecided = _UNDECIDED.search(text, max(0, len(text) - _LONGEST_UNDECIDED))
        return self._release(text, undecided.start() if undecided else len(text))

    def finish(self) -> str:
        return self._release(self._held, len(self._held))

    def _release(self, text: str, end: int) -> str:
        pieces, position = [], 0
        for opener in _OPENER.finditer(text):
            if opener.start() >= end:
                break
            self._fences.read(text[position : opener.end()])
            pieces += [text[position : opener.start()], self._disarm(opener)]
            position = opener.end()
        self._fences.read(text[position:end])
        self._held = text[end:]
        return "".join([*pieces, text[position:end]])

    def _disarm(self, opener: re.Match[str]) -> str:
        if self._fences.surely_code:
            return opener[0]
        if self._fences.saw_widget:
            # Some of a widget's strings have a greatest length, so nothing may be added.
            return _LOOK_ALIKES[opener[0].lower()]
        # A space does the least harm to inline code: `vec! [1]` still compiles.
        return f"{opener[0]} "
