"""Finds the tables in a sheet: their headers, and which rows are data."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from breeze.orchestrator.media.tables.dates import date
from breeze.orchestrator.media.tables.numbers import number, written

# A workbook's numbers come as numbers. All else is stripped text, which is empty in an empty cell.
Cell = str | float
Row = Sequence[Cell]


def shown(cell: Cell) -> str:
    return cell if isinstance(cell, str) else written(cell)


def kind(cell: Cell) -> str:
    if isinstance(cell, float) or any(number(cell, mark) is not None for mark in ".,"):
        return "number"
    return "date" if date(cell, True) or date(cell, False) else cell and "text"


def tables(rows: list[Row]) -> Iterator[tuple[Row, list[Row]]]:
    """Each table's header and rows. The rows are all of one length."""
    start = 0
    while (found := _header(rows, start)) is not None:
        headless = _is_data(rows[found], _next_filled(rows, found + 1))
        header = [""] * len(rows[found]) if headless else rows[found]
        above = rows[found - 1] if found > start else ()
        body, start = _body(rows, found + (not headless), header)
        if len(body) > 1 and not headless and _is_second_line(header, body[0], body[1]):
            header = _joined(header, body.pop(0))
        elif _filled(above) > 1 and len(set(header) - {""}) < _filled(header):
            header = _joined(above, header)
        if body:
            yield from _side_by_side(header, body)


def _is_second_line(header: Row, row: Row, below: Row) -> bool:
    """Whether `row` names the columns that `header` only puts in groups."""
    unnamed = any(
        name == "" and kind(cell) == "text" for name, cell in zip(header, row, strict=True)
    )
    return unnamed and _filled(row) > 1 and _is_words(row) and not _is_alike(row, below)


def _joined(groups: Row, names: Row) -> Row:
    """A group's name stands above its first column only."""
    joined: list[Cell] = []
    group: Cell = ""
    for above, name in zip(groups, names, strict=True):
        group = above or group
        joined.append(f"{shown(group)} {shown(name)}".strip() if name else above)
    return joined


def _side_by_side(header: Row, body: list[Row]) -> Iterator[tuple[Row, list[Row]]]:
    """An empty column parts two tables if each has its own names of rows, and its own length."""
    for at in range(2, len(header) - 2):
        right = [kind(cell) for cell in body[0][at + 1 :]]
        if header[at] == "" and right[0] in ("text", "date") and "number" in right:
            uneven = not (_filled(body[-1][:at]) and _filled(body[-1][at:]))
            if uneven and _filled(header[:at]) > 1 and all(row[at] == "" for row in body):
                for side in (slice(at), slice(at + 1, None)):
                    if rows := [row[side] for row in body if _filled(row[side])]:
                        yield from _side_by_side(header[side], rows)
                return
    yield header, body


def _is_words(row: Row) -> bool:
    return set(map(kind, row)) <= {"text", ""}


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _next_filled(rows: list[Row], start: int) -> Row:
    return next((rows[at] for at in range(start, len(rows)) if _filled(rows[at])), ())


def _header(rows: list[Row], start: int) -> int | None:
    """The first row that is as wide as the table, below any title."""
    top = list(islice((at for at in range(start, len(rows)) if _filled(rows[at])), 50))
    if not top:
        return None
    widths = Counter(_filled(rows[at]) for at in top)
    usual = max(widths, key=lambda width: (widths[width] * width, width))
    for at, below in zip(top, [*top[1:], None], strict=True):
        row, after = rows[at], () if below is None else rows[below]
        if _filled(row) == 2 < usual and str(row[0]).endswith(":"):
            continue
        headed = _filled(after) >= usual and _is_words(after)
        # A line such as "Exported: | 3 May" is followed by a gap or by the real header.
        if headed and (below != at + 1 or _filled(after) > _filled(row)):
            lower = _next_filled(rows, (below or 0) + 1)
            if _filled(row) < usual or not _is_alike(after, lower):
                continue
        # The corner of a cross table is empty, and so is the header of a column of remarks.
        if _filled(row) >= usual or (_filled(row) >= max(2, usual / 2) and _is_words(row)):
            return at
        if _filled(row) == usual - 1 > 1 and row[0] == "":
            return at
    return top[0]


def _is_alike(row: Row, other: Row) -> bool:
    pairs = zip(map(kind, row), map(kind, other), strict=False)
    return all(ours == theirs for ours, theirs in pairs if ours and theirs)


def _is_data(row: Row, below: Row) -> bool:
    """Whether a table begins without a header. Years can be headers."""
    figures = [str(cell) for cell in row if kind(cell) in ("number", "date")]
    years = all(re.fullmatch(r"(19|20)\d\d(\.0)?", figure) for figure in figures)
    return not years and _is_alike(row, below)


def _body(rows: list[Row], start: int, header: Row) -> tuple[list[Row], int]:
    """The rows from `start` on, and where the next table begins."""
    body: list[Row] = []
    # Rows of one cell after a gap: notes below the table, or the next table's title.
    notes: list[Row] = []
    gap, wide = False, _filled(header) > 1
    for at in range(start, len(rows)):
        row = rows[at]
        if not (filled := _filled(row)):
            gap = True
        elif row == header and wide:
            continue
        elif gap and wide and filled == 1 and "text" in map(kind, row):
            notes.append(row)
        elif gap and body and _begins_table(row, _next_filled(rows, at + 1)):
            return body, at
        else:
            body += [*notes, row]
            notes, gap = [], False
    return body, len(rows)


def _begins_table(row: Row, below: Row) -> bool:
    return _is_words(row) and not _is_alike(row, below) and _filled(row) >= _filled(below) - 1 > 0
