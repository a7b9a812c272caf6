"""Runs a model's SQL over tables in memory. It can read those, and do nothing else."""

import re
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from decimal import Decimal
from typing import Any

from breeze.common.workers.child import JobFailed
from breeze.orchestrator.media.tables.dates import CLOCK, clock
from breeze.orchestrator.media.tables.numbers import written

MAX_CELL = 200

_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_QUOTED = re.compile(r"""'[^']*'|(?:=|<>|\blike)\s*"[^"]*"|"([^"`]*)\"""", re.IGNORECASE)


def exact_sum(values: Iterable[float]) -> float:
    """Adds the decimals that were typed, not the binary fractions that are nearest to them."""
    return float(sum(Decimal(written(value)) for value in values))


class _Sum:
    """SQLite's own gathers rounding errors, and counts any text as zero."""

    def __init__(self) -> None:
        self.total, self.count, self.durations = Decimal(), 0, 0

    def step(self, value: Any, sign: int = 1) -> None:
        if isinstance(value, str) and (time := CLOCK.fullmatch(value)):
            value = 3600 * int(time[1]) + 60 * int(time[2]) + int(time[3] or 0)
            self.durations += sign
        if value is not None:
            self.total += sign * Decimal(written(float(value)))
            self.count += sign

    def inverse(self, value: Any) -> None:
        self.step(value, -1)

    def result(self) -> Decimal:
        return self.total

    def value(self) -> float | str | None:
        if 0 < self.durations < self.count:
            raise ValueError("durations among numbers")
        if not self.count:
            return None
        return clock(float(self.result())) if self.durations else float(self.result())

    def finalize(self) -> float | str | None:
        return self.value()


class _Average(_Sum):
    def result(self) -> Decimal:
        return self.total / self.count


def query(
    data: bytes, files: list[tuple[int, list[str]]], sql: str, max_rows: int, seconds: float
) -> tuple[list[list[str]], bool, set[str]]:
    """`data` is the databases of `files`, each given by its size and the names for its tables.

    Returns the header and the rows, whether there were more, and the tables that were read.
    """
    names: dict[tuple[str | None, str | None], str] = {}
    read: set[str] = set()

    def authorize(action: int, table: str | None, _: object, schema: str | None, __: object) -> int:
        if action == sqlite3.SQLITE_READ and not (table or "").startswith(("sqlite_", "pragma_")):
            read.update(filter(None, [names.get((schema, table))]))
        elif action not in _ALLOWED:
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA temp_store = MEMORY")
        start = 0
        for number, (size, tables) in enumerate(files):
            database.execute(f"ATTACH ':memory:' AS f{number}")
            database.deserialize(
                memoryview(data)[start : (start := start + size)], name=f"f{number}"
            )
            for place, name in enumerate(tables):
                database.execute(f'CREATE TEMP VIEW "{name}" AS SELECT * FROM f{number}.t{place}')
                names[f"f{number}", f"t{place}"] = name
        for name, kind in (("sum", _Sum), ("total", _Sum), ("avg", _Average)):
            database.create_window_function(name, 1, kind)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 2**24)
        database.set_authorizer(authorize)
        deadline = time.monotonic() + seconds
        database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        try:
            # In double quotes, SQLite would take a misspelt column for a string.
            cursor = database.execute(_QUOTED.sub(lambda m: f"`{m[1]}`" if m[1] else m[0], sql))
            rows = cursor.fetchmany(max_rows + 1)
        except (sqlite3.Error, ValueError) as error:
            raise JobFailed(_reason(str(error), seconds)) from None
        if not cursor.description:
            raise JobFailed("there is no SELECT in it")
        header = [column[0] for column in cursor.description]
    return (
        [list(map(_shown, row)) for row in (header, *rows[:max_rows])],
        len(rows) > max_rows,
        read,
    )


def _shown(value: object) -> str:
    text = "" if value is None else written(value) if isinstance(value, float) else str(value)
    return " ".join(text[:MAX_CELL].split()) + "…" * (len(text) > MAX_CELL)


def _reason(error: str, seconds: float) -> str:
    if error == "interrupted":
        return f"it ran for more than {seconds:g} seconds"
    if "user-defined" in error:
        return "it adds up text that is no number"
    if "authoriz" in error or "prohibited" in error:
        return "only a SELECT over the listed tables is allowed"
    return error[:300]
