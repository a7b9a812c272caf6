"""The rows of workbooks and of separated text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum

from breeze.common.workers.child import JobFailed, JobTooLarge
from breeze.orchestrator.media.document import Document
from breeze.orchestrator.media.tables.database import read_tables
from breeze.orchestrator.media.tables.dates import clock
from breeze.orchestrator.media.tables.layout import Cell, Row

MAX_CELLS = 10_000_000

_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
# How exports keep Excel from changing a cell: ="0123".
_AS_TEXT = re.compile(r'=(?<![^,;\t\n]=)("[^"\n]*")(?![^,;\t\n])')
# A Markdown fence, or the line that a database's shell draws below a header.
_DRAWN_LINE = re.compile(r"^(?:```\w*|[-+=|: ]{5,})$", re.MULTILINE)


def read_workbook(data: bytes, media_type: str) -> tuple[Document, bytes]:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return read_tables(media_type, _sheets(workbook, merges="opendocument" not in media_type))
    except PasswordError:
        raise JobFailed("it is protected by a password") from None
    except CalamineError as error:
        if "limit exceeded" in str(error):
            _check_size(MAX_CELLS + 1)
        if "opendocument" in media_type:
            # Calamine gives one error for both.
            raise JobFailed("it is damaged, or has too many cells") from None
        raise


def read_separated(text: str) -> tuple[Document, bytes]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 1))
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = max("\t;,|", key=lambda candidate: _regularity(text[: 2**16], candidate))
    lines = io.StringIO(_DRAWN_LINE.sub("", _AS_TEXT.sub(r"\1", text))).readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    width = start = 0
    for row in reader:
        # A quote that is never closed takes further rows into one cell.
        if reader.line_num > start + 1:
            try:
                next(csv.reader(lines[start : reader.line_num], reader.dialect, strict=True))
            except csv.Error:
                line = start + 1 + bool(hint)
                raise JobFailed(f"a quotation mark in line {line:,} is never closed") from None
        start = reader.line_num
        rows.append([" ".join(cell.split()) for cell in row])
        _check_size(len(rows) * (width := max(width, len(row))))
    del lines, reader
    for row in rows:
        row += [""] * (width - len(row))
    media_type = "text/tab-separated-values" if separator == "\t" else "text/csv"
    return read_tables(media_type, [("", list[Row](rows))], "," if separator == ";" else ".")


def _regularity(sample: str, separator: str) -> tuple[float, int]:
    """The share of rows that `separator` splits into one number of cells, and that number."""
    reader = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(filter(None, reader), 200))
    width = max(widths, key=lambda each: (each > 1, widths[each], each), default=1)
    # One column of decimal commas: its header has none.
    if width == 1 or (separator == "," and widths[1] == 1 and _one_column(sample)):
        return 0, separator == ";" if _one_column(sample) else separator == ","
    return widths[width] / widths.total(), separator != ","


def _one_column(sample: str) -> bool:
    return bool(re.fullmatch(r"[^,\n]+(\n+-?[\d.]+,\d+)+\n*", sample.rpartition("\n")[0]))


def _sheets(workbook: CalamineWorkbook, merges: bool) -> Iterator[tuple[str, list[Row]]]:
    cells = 0
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=merges)
            _check_size(cells := cells + sheet.height * sheet.width)
            rows = [list(map(_cell, row)) for row in sheet.to_python(preserve_errors=True)]
            top, left = sheet.start or (0, 0)
            for (first, column), (last, _) in (sheet.merged_cell_ranges or ()) if merges else ():
                _repeat_label(rows[max(0, first - top) : max(0, last - top + 1)], column - left)
            yield about.name, list[Row](rows)


def _repeat_label(rows: list[list[Cell]], column: int) -> None:
    """A label that is merged over several rows belongs to each. A number would count twice."""
    if rows and 0 <= column < len(rows[0]) and isinstance(label := rows[0][column], str):
        for row in rows[1:]:
            row[column] = row[column] or (label if any(row) else "")


def _cell(value: object) -> Cell:
    if isinstance(value, str):
        return " ".join(value.split())
    if type(value) in (int, float):
        return float(value)  # type: ignore[arg-type]
    if isinstance(value, timedelta):
        return clock(value.total_seconds())
    # A date, a time, a truth value, or an error such as #DIV/0!.
    return str(getattr(value, "value", value)).removesuffix(" 00:00:00")


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise JobTooLarge(f"it has more than {MAX_CELLS:,} cells")
