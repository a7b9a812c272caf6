"""What is read from a file."""

from collections.abc import Iterable

from msgspec import Struct


class Section(Struct):
    """A page, a slide, a sheet, or all of a file that has none of these."""

    text: str
    # Of a page or a slide, from 1.
    number: int = 0
    # Of a sheet.
    name: str = ""
    # How much of the text describes its tables. A few rows mean nothing without that.
    preface: int = 0


class Column(Struct):
    name: str
    # number, date or text.
    kind: str
    # Its unit and range, or some of its values.
    about: str


class Table(Struct):
    # The index of its section.
    section: int
    rows: int
    columns: list[Column]
    # Where it could be read in two ways, or a value did not fit its column.
    doubts: list[str]


def doubts_of(tables: Iterable[Table]) -> str:
    """The first few."""
    return " ".join(list(dict.fromkeys(doubt for table in tables for doubt in table.doubts))[:5])


class Document(Struct):
    media_type: str
    sections: list[Section] = []
    pages: int = 0
    # The numbers of the pages that are pictures without text.
    scans: list[int] = []
    # In the file's database they are named t0, t1 and so on.
    tables: list[Table] = []
