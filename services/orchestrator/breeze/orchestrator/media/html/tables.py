"""A table as lines of cells, each of which stays under its own heading."""

import sys

from selectolax.lexbor import LexborNode

from breeze.orchestrator.media.html.inline import number, one_line

MAX_SPAN = 50
# A longer cell is not written again for each row and column that it spans.
MAX_REPEATED = 100


class Grid:
    def __init__(self) -> None:
        self._row: list[str] = []
        self._cells = 0
        self._hidden: list[str] = []
        # {column: (text, the last row that it reaches)}
        self._spans: dict[int, tuple[str, int]] = {}
        self._number = 0

    def add(self, cell: LexborNode, text: str, *, hidden: bool) -> None:
        """A hidden cell takes no column, so it follows the others."""
        # A table that lays out a page or a thread keeps its lines.
        if not cell.css_first("table, pre, h1, h2, h3, blockquote"):
            text = one_line(text.replace("\n• ", "\n"), "; ").replace("|", "¦")
        if hidden:
            self._hidden.append(text)
            return
        again = text if len(text) <= MAX_REPEATED else "″"
        last_row = self._number + (number(cell, "rowspan", 1) or sys.maxsize) - 1
        self._cells += 1
        while self._from_above(len(self._row)) is not None:
            self._fill()
        for offset in range(min(max(number(cell, "colspan", 1), 1), MAX_SPAN)):
            if last_row > self._number and len(self._row) < MAX_SPAN:
                self._spans[len(self._row)] = again, last_row
            self._row.append(again if offset else text)

    def end_row(self) -> str:
        if not (self._cells or self._hidden):
            self._number += 1
            return ""
        above = [column for column, (_, last) in self._spans.items() if last >= self._number]
        while len(self._row) <= max(above, default=-1):
            self._fill()
        # A lone cell across the table is a heading.
        row = self._row[:1] if self._cells == 1 and not above else self._row
        row += self._hidden
        self._row, self._hidden, self._cells = [], [], 0
        self._number += 1
        return " | ".join(row) if any(row) else ""

    def end_group(self) -> None:
        self._spans.clear()

    def _from_above(self, column: int) -> str | None:
        text, last_row = self._spans.get(column, ("", -1))
        return text if last_row >= self._number else None

    def _fill(self) -> None:
        self._row.append(self._from_above(len(self._row)) or "")
