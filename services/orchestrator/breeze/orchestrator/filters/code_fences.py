"""Follows a stream of Markdown, to know where every renderer shows it as literal code."""

import re

_LINE_END = re.compile(r"[\r\n]")
_OPENING = re.compile(r"(`{3,}|~{3,}) ?([\w+#.-]*)[ \t]*")
# Inside HTML or display maths, a fence is not a fence.
_OTHER_BLOCK = re.compile(r"\s*(?:<|\$\$)")
# Frontends draw these instead of showing them.
_DRAWN = ("breeze", "mermaid", "svg", "vega", "math")
_MAX_LINE = 200


class CodeFences:
    """Trusts only plain fences at the left margin, and none after anything ambiguous."""

    def __init__(self) -> None:
        self.saw_widget = False
        self._lost = False
        self._fence = ""
        self._literal = False
        self._line = ""
        self._tail = ""
        self._line_has_fence = False

    @property
    def surely_code(self) -> bool:
        return self._literal and not self._lost and not self._line_has_fence

    def read(self, text: str) -> None:
        for index, piece in enumerate(_LINE_END.split(text)):
            if index:
                self._end_line()
            recent = self._tail + piece
            self._line_has_fence |= "```" in recent or "~~~" in recent
            self._tail = recent[-2:]
            self._line = (self._line + piece)[:_MAX_LINE]

    def _end_line(self) -> None:
        line = self._line
        if not self._line_has_fence:
            self._lost |= not self._fence and bool(_OTHER_BLOCK.match(line))
        elif len(line) == _MAX_LINE:
            self._lost = True
        elif self._fence:
            self._lost |= line.rstrip(" \t") != self._fence
            self._fence, self._literal = "", False
        elif opening := _OPENING.fullmatch(line):
            self._fence, self._literal = opening[1], not opening[2].lower().startswith(_DRAWN)
        else:
            self._lost = True
        self.saw_widget |= self._line_has_fence and "breeze-ui" in line.lower()
        self._line, self._tail, self._line_has_fence = "", "", False
