"""Finds the tables in a sheet: their headers, and which rows are data."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from breeze.orchestrator.media.tables.dates import date
from breeze.orchestrator.media.tables.numbers import number

# A workbook's numbers come as numbers. All else is stripped text, which is empty in an empty cell.
Cell = str | float
Row = Sequence[Cell]

_TOTAL = re.compile(
    r"\b(?:(?:sub-?)?tota(?:l|ls|le|ux|al)|sum|summa|suma|somme|(?:zwischen|gesamt)?summe"
    r"|(?:ins)?gesamt(?:ergebnis)?|razem|итого?|всего|المجموع)\b|[合总總小][计計]|합계",
    re.IGNORECASE,
)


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
        body, start = _body(rows, found + (not headless), header)
        if body:
            yield header, body


def total_rows(body: list[Row], numbers: list[list[float | None]], labels: list[int]) -> set[int]:
    """The rows that add up others. `numbers` are the numeric columns; `labels` the other ones'
    places. A name alone proves nothing, since a company can be called Total."""
    named: set[int] = set()
    for place in labels:
        cells = [row[place] for row in body]
        totals = {cell for cell in set(cells) if isinstance(cell, str) and _TOTAL.search(cell[:60])}
        named.update(at for at, cell in enumerate(cells if totals else ()) if cell in totals)
    last = len(body) - 1
    # The last row has a gap, or a word for a date, where those before it have none.
    odd = last >= 2 and any(
        len(before := {kind(row[place]) for row in body[-6:-1]}) == 1
        and before not in ({""}, {kind(body[last][place])})
        for place in labels
    )
    found = {last} if odd and last in named else set()
    candidates = sorted(named | ({last} if odd else set()))
    for column in numbers:
        everything, start = 0.0, 0
        group, count = 0.0, 0
        for at in candidates:
            added = sum(filter(None, column[start:at]))
            everything, group, count = everything + added, group + added, count + at - start
            value, start = column[at] or 0, at + 1
            # Each figure may have been rounded to cents.
            slack = min(0.005 * (at + 1), 1e-4 * abs(value))
            adds_up = value and min(abs(value - group), abs(value - everything)) <= slack
            gaps = count == 1 and body[at].count("") > body[at - 1].count("")
            if at in found or (adds_up and (count > 1 or gaps or at - 1 in found)):
                found.add(at)
                group, count = 0.0, 0
            else:
                everything, group, count = everything + value, group + value, count + 1
    return found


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
        kinds = set(map(kind, row)) - {""}
        headed = _filled(after) >= usual and set(map(kind, after)) <= {"text", ""}
        # A line such as "Exported: | 3 May" is followed by a gap or by the real header.
        if headed and (below != at + 1 or _filled(after) > _filled(row)):
            lower = _next_filled(rows, (below or 0) + 1)
            if _filled(row) < usual or not _is_alike(after, lower):
                continue
        # The corner of a cross table is empty, and so is the header of a column of remarks.
        if _filled(row) >= usual or (_filled(row) >= max(2, usual / 2) and kinds == {"text"}):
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
    only_text = set(map(kind, row)) <= {"text", ""}
    return only_text and not _is_alike(row, below) and _filled(row) >= _filled(below) - 1 > 0
