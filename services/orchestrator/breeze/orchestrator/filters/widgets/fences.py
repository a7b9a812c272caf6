"""Follows CommonMark's block structure a line at a time, far enough to know what is fenced code."""

import re
from enum import Enum, auto

_MAX_DEPTH = 16
# A container is a quote, or a list item given as the indentation of its content.
_QUOTE = 0

_QUOTE_MARK = re.compile(r" {0,3}> ?")
_ITEM_MARK = re.compile(r" {0,3}(?:[-+*]|(?P<number>[0-9]{1,9})[.)])(?P<gap> +|$)")
_OPENER = re.compile(r" {0,3}(`{3,}+(?!.*`)|~{3,})")
_RULE = re.compile(r" {0,3}([-*_])(?: *+\1){2,}+ *$")
_HEADING = re.compile(r" {0,3}#{1,6}(?: |$)")
_UNDERLINE = re.compile(r" {0,3}(?:=++|-++) *$")
# HTML, footnotes and maths are blocks for some renderers and paragraphs for others.
_DIALECT_BLOCK = re.compile(r" *+(?:<[A-Za-z/!?]|\[\^[^\]]*+\]:|\$\$|\ufeff)")
# So are tables and link definitions, but that shows only in how they may be continued.
_DIALECT_PARAGRAPH = re.compile(r" *+(?:\[.*\]:|(?=.*[|:])[-|: ]++$)")


class Line(Enum):
    TEXT = auto()
    OPENER = auto()
    CODE = auto()
    CLOSER = auto()


class Fences:
    def __init__(self) -> None:
        # False from the first line that renderers may read differently.
        self.certain = True
        self._containers: list[int] = []
        self._fence = ""
        self._empty_item = False
        self._paragraph = False
        self._dialect_paragraph = False

    def read(self, line: str) -> Line:
        """`line` has no line end."""
        rest, depth = self._enter(line)
        inside = depth == len(self._containers)
        if self._fence and inside:
            marks = rest.strip(" ")
            closes = marks.startswith(self._fence) and not marks.strip(self._fence[0])
            if closes and not rest.startswith("    "):
                self._fence = ""
                return Line.CLOSER
            return Line.CODE
        self._fence = ""
        self._begin(rest, depth, inside)
        return Line.OPENER if self._fence else Line.TEXT

    def content(self, line: str) -> str:
        """What `line` holds within the open quotes and lists. Its tabs may have become spaces."""
        return self._enter(line)[0] if self._containers else line

    def _enter(self, line: str) -> tuple[str, int]:
        rest = line.expandtabs(4)
        for depth, width in enumerate(self._containers):
            if width == _QUOTE:
                if not (mark := _QUOTE_MARK.match(rest)):
                    if rest.lstrip(" ").startswith(">"):
                        # markdown-it lets a quote's mark be indented any distance.
                        self.certain = False
                    return rest, depth
                rest = rest[mark.end() :]
            elif not rest.strip(" "):
                if self._empty_item and depth == len(self._containers) - 1:
                    return rest, depth
            elif rest.startswith(" " * width):
                rest = rest[width:]
            else:
                return rest, depth
        return rest, len(self._containers)

    def _begin(self, rest: str, depth: int, inside: bool) -> None:
        opened: list[int] = []
        self._empty_item = False
        while not _RULE.match(rest):
            if depth + len(opened) > _MAX_DEPTH:
                self.certain = False
                break
            if mark := _QUOTE_MARK.match(rest):
                opened.append(_QUOTE)
                rest, self._empty_item = rest[mark.end() :], False
            elif mark := _ITEM_MARK.match(rest):
                empty = mark.end() == len(rest)
                interrupts = self._paragraph and inside and not opened
                if interrupts and (empty or int(mark["number"] or 1) != 1):
                    self.certain &= not self._dialect_paragraph
                    break
                opened.append(
                    mark.start("gap") + 1 if empty or len(mark["gap"]) > 4 else mark.end()
                )
                rest, self._empty_item = rest[opened[-1] :], empty
            else:
                break

        if opener := _OPENER.match(rest):
            self._fence = opener[1]
        prose = bool(rest.strip(" ")) and not (opener or _RULE.match(rest) or _HEADING.match(rest))
        continues = prose and self._paragraph and not opened
        if continues:
            if not inside or rest.startswith("    "):
                self.certain &= not self._dialect_paragraph
            self._paragraph = not (inside and _UNDERLINE.match(rest))
        else:
            self._containers[depth:] = opened
            self._paragraph = prose and not rest.startswith("    ")
            self._dialect_paragraph = False
        if self._paragraph:
            self.certain &= not _DIALECT_BLOCK.match(rest)
            self._dialect_paragraph |= bool(_DIALECT_PARAGRAPH.match(rest))
