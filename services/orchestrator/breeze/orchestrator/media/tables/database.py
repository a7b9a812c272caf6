"""Puts the tables of a file into an SQLite database, and describes them."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

from breeze.common.workers.child import JobTooLarge
from breeze.orchestrator.media.document import Column, Document, Section, Table
from breeze.orchestrator.media.names import identifiers
from breeze.orchestrator.media.tables.columns import (
    Typed,
    text_column,
    typed_columns,
    with_serial_dates,
)
from breeze.orchestrator.media.tables.layout import Cell, Row, shown, tables
from breeze.orchestrator.media.tables.queries import exact_sum
from breeze.orchestrator.media.tables.totals import Totals

MAX_COLUMNS = 2000
MAX_TABLES = 200
# A text column with no more values than this has them all listed.
LISTED_VALUES = 12
SHORT_ROWS = 1000

# REAL, since SQLite rounds a division of integers down.
_TYPES = {"number": "REAL", "date": "TEXT", "text": "TEXT COLLATE NOCASE"}


def read_tables(
    media_type: str, sheets: Iterable[tuple[str, list[Row]]], usual_mark: str = "."
) -> tuple[Document, bytes]:
    document = Document(media_type)
    with closing(sqlite3.connect(":memory:")) as database:
        for name, rows in sheets:
            preface = ""
            for header, body in tables(rows):
                if len(document.tables) == MAX_TABLES:
                    raise JobTooLarge(f"it has more than {MAX_TABLES} tables")
                table, summary = _add(database, document, header, body, usual_mark)
                document.tables.append(table)
                preface += summary
            lines = (" | ".join(map(shown, row)).rstrip(" |") for row in rows)
            text = preface + "\n".join(filter(None, lines))
            document.sections.append(Section(text, name=name, preface=len(preface)))
        database.commit()
        return document, database.serialize() if document.tables else b""


def _add(
    database: sqlite3.Connection, document: Document, header: Row, body: list[Row], mark: str
) -> tuple[Table, str]:
    """Also gives its size and sums in words, which no model should have to work out."""
    places = [at for at, name in enumerate(header) if name != "" or any(r[at] != "" for r in body)]
    if len(places) > MAX_COLUMNS:
        raise JobTooLarge(f"it has more than {MAX_COLUMNS:,} columns")
    titles = [shown(header[at]) for at in places]
    cells = [[row[at] for row in body] for at in places]
    typed, values = _typed(titles, cells, mark)
    numbers = [own for column, own in zip(typed, values, strict=True) if column.kind == "number"]
    # The word "Total" can stand in any column, also in one of numbers.
    labels = [at for at, c in zip(places, typed, strict=True) if c.kind != "number" or c.strays]
    totals, doubts = Totals(body, numbers, labels).find()
    if left_out := totals | _remarks(typed, cells):
        for own in (*cells, *values):
            own[:] = [value for at, value in enumerate(own) if at not in left_out]
        # In a short table, those rows can outweigh the data.
        if len(body) < SHORT_ROWS:
            typed, values = _typed(titles, cells, mark)
    if document.media_type.startswith("text/") and any(titles[:-1]) and not titles[-1]:
        doubts += _overflow(typed[-1], cells[-1])
    sure = not doubts
    heading = " | ".join(titles)[:600].strip(" |")

    sums = []
    for place, given in enumerate(cells):
        title, column, own = (
            titles[place][:60] or f"column_{place + 1}",
            typed[place],
            values[place],
        )
        unclear = [f"In the column {title}, {doubt}." for doubt in _doubts(column, given)]
        doubts += unclear
        if column.kind == "number" and sure and not unclear:
            sums.append(f"{title}: {shown(exact_sum(filter(None, own)))}")
        if unclear and column.strays and len(titles) < MAX_COLUMNS:
            # Words such as "pending" can still be asked for.
            titles.append(f"{title} as written")
            typed.append(text_column(given))
            values.append(list(map(typed[-1].values.get, given)))

    names, name = identifiers(titles, "column"), f"t{len(document.tables)}"
    declared = ", ".join(f'"{n}" {_TYPES[c.kind]}' for n, c in zip(names, typed, strict=True))
    database.execute(f"CREATE TABLE {name} ({declared})")
    slots = ", ".join("?" * len(names))
    database.executemany(f"INSERT INTO {name} VALUES ({slots})", zip(*values, strict=True))

    columns = list(map(_described, names, typed, values))
    table = Table(len(document.sections), len(body) - len(left_out), columns, doubts)
    summary = f"A table of {table.rows:,} rows{', not counting totals' * bool(totals)}: {heading}\n"
    return table, summary + f"Sums over all rows: {'; '.join(sums[:20])}\n" * bool(sums)


def _typed(
    titles: list[str], cells: list[list[Cell]], mark: str
) -> tuple[list[Typed], list[list[Any]]]:
    typed = list(map(with_serial_dates, titles, typed_columns(cells, mark)))
    return typed, [list(map(c.values.get, own)) for c, own in zip(typed, cells, strict=True)]


def _remarks(typed: list[Typed], cells: list[list[Cell]]) -> set[int]:
    """A row of units below the header, or a line of text that ends the table."""
    found = set()
    for at in (0, len(cells[0]) - 1):
        row = [
            (c, own[at]) for c, own in zip(typed, cells, strict=True) if own[at] not in ("", "-")
        ]
        figures = [cell in column.strays for column, cell in row if column.kind != "text"]
        words = [shown(cell) for column, cell in row if column.kind == "text"]
        worded = figures and all(figures) and len(cells) > 1
        if worded and (len(row) == 1 or (at == 0 and all(word[0] in "([" for word in words))):
            found.add(at)
    return found


def _overflow(column: Typed, cells: list[Cell]) -> list[str]:
    """A separator outside quotes, as in 1,234.50, moves a row's numbers past the header."""
    longer = len(cells) - cells.count("")
    said = (
        f"{longer:,} of {len(cells):,} rows have more cells than the header, so their numbers may "
        "be in the wrong columns. Put quotes around cells that hold the separator."
    )
    return [said] * (column.kind == "number" and longer < len(cells))


def _described(name: str, column: Typed, values: list[Any]) -> Column:
    return Column(name, column.kind, _about(column, [each for each in values if each is not None]))


def _about(column: Typed, present: list[Any]) -> str:
    if not present:
        return "empty"
    if column.kind != "text":
        return " ".join([f"{shown(min(present))} to {shown(max(present))}", *column.units])
    distinct = list(islice(dict.fromkeys(present), LISTED_VALUES + 1))
    listed = distinct if len(distinct) <= LISTED_VALUES else distinct[:3]
    quoted = ", ".join("'" + re.sub(r"\s+", " ", value[:30]) + "'" for value in listed)
    return quoted if listed is distinct else f"such as {quoted}"


def _doubts(column: Typed, cells: Sequence[object]) -> Iterable[str]:
    if column.guess:
        yield column.guess
    if len(column.units) > 1:
        yield f"the amounts are in different units ({', '.join(column.units)})"
    if strays := column.strays and [cell for cell in cells if cell in column.strays]:
        yield (
            f"what is no {column.kind} counts as empty: {len(strays):,} of {len(cells):,} cells, "
            f"such as {str(strays[0])[:30]!r}"
        )
