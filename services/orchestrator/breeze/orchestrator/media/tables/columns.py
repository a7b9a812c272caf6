"""Decides what each column of a table holds, and converts its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from breeze.orchestrator.media.tables.dates import CLOCK, date, is_day_first, serial_date
from breeze.orchestrator.media.tables.layout import Cell, kind, shown
from breeze.orchestrator.media.tables.numbers import decimal_mark, number, units

_NOTHING = re.compile(
    r"|[$€£]? ?[-–—?]+ ?[$€£]?|#?n/?a|n\.a\.|nan|null|none|nil|\\n", re.IGNORECASE
)
_DATE_TITLE = re.compile(r"\b(?:date|datum|fecha|дата)\b|日付|日期", re.IGNORECASE)
_SAMPLE = 200


@dataclass
class Typed:
    kind: str
    # What each distinct cell stands for. Those that are missing here are empty.
    values: dict[Cell, Cell]
    # The cells that are not of the column's kind.
    strays: set[Cell] = field(default_factory=set)
    units: list[str] = field(default_factory=list)
    guess: str = ""


def typed_columns(columns: Sequence[Sequence[Cell]], usual_mark: str) -> list[Typed]:
    """`usual_mark` is the decimal mark that goes with the file's separator."""
    distinct = [list(dict.fromkeys(column)) for column in columns]
    kinds = [_kind(cells) for cells in distinct]
    texts = [[cell for cell in cells if isinstance(cell, str)] for cells in distinct]
    marks = [
        decimal_mark(own) if of == "number" else "" for own, of in zip(texts, kinds, strict=True)
    ]
    shared = next(filter(None, marks), "")
    typed = []
    for cells, own, of, mark in zip(distinct, texts, kinds, marks, strict=True):
        if of == "number":
            column = _numbers(cells, own, mark or shared or usual_mark, sure=bool(mark or shared))
        elif of == "date":
            column = _dates(own, (shared or usual_mark) == ",")
        else:
            typed.append(text_column(cells))
            continue
        unread = set(cells) - column.values.keys() if len(cells) > len(column.values) else ()
        column.strays = {cell for cell in unread if not _NOTHING.fullmatch(shown(cell))}
        # Postal codes and part numbers, of which only some look like numbers.
        codes = of == "number" and any(re.fullmatch(r"\d+", shown(cell)) for cell in column.strays)
        figures = sum(any(map(str.isdigit, shown(cell))) for cell in column.strays)
        mixed = figures > max(1, len(column.values) // 2)
        typed.append(text_column(cells) if codes or mixed else column)
    return typed


def with_serial_dates(title: str, column: Typed) -> Typed:
    if column.kind == "number" and _DATE_TITLE.search(title.replace("_", " ")):
        days = {cell: float(value) for cell, value in column.values.items()}
        # From 1982 to 2064. "Sales to date" could be in that range, but is no date.
        if " to date" not in title.lower() and all(3e4 < day < 6e4 for day in days.values()):
            return Typed("date", {c: serial_date(day) for c, day in days.items()}, column.strays)
    return column


def _kind(cells: list[Cell]) -> str:
    spread = cells[:: max(1, len(cells) // _SAMPLE)]
    counts = Counter(kind(cell) for cell in spread if not _NOTHING.fullmatch(shown(cell)))
    return max(("number", "date", "text"), key=counts.__getitem__) if counts else "text"


def text_column(cells: list[Cell]) -> Typed:
    texts = {cell: shown(cell) for cell in cells if cell != ""}
    if all(map(CLOCK.fullmatch, texts.values())):
        # With hours of one width, 7:30 sorts before 12:15.
        width = max((text.index(":") for text in texts.values()), default=0)
        texts = {cell: "0" * (width - text.index(":")) + text for cell, text in texts.items()}
    return Typed("text", dict[Cell, Cell](texts))


def _numbers(cells: list[Cell], texts: list[str], mark: str, *, sure: bool) -> Typed:
    read = ((cell, number(cell, mark) if isinstance(cell, str) else cell) for cell in cells)
    column = Typed("number", {cell: value for cell, value in read if value is not None})
    column.units = units(cell for cell in column.values if isinstance(cell, str))
    # A plain 1.234 between commas is what every program writes.
    doubtful = (t for t in texts if ("," in t or (mark == "," and "." in t)) and t in column.values)
    for text in islice(() if sure else doubtful, 1):
        column.guess = f"{text} was read as {shown(column.values[text])}"
    return column


def _dates(texts: list[str], usually_day_first: bool) -> Typed:
    order = is_day_first(texts)
    day_first = usually_day_first if order is None else order
    column = Typed("date", {text: value for text in texts if (value := date(text, day_first))})
    doubtful = (
        text for text, value in column.values.items() if date(shown(text), not day_first) != value
    )
    for text in islice(doubtful if order is None else (), 1):
        first = "day" if day_first else "month"
        column.guess = f"{text} was read as {column.values[text]}, with the {first} first"
    return column
