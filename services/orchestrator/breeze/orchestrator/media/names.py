"""Names for tables and columns that a model can write in SQL without quotes."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing

import regex


def identifiers(titles: Iterable[str], fallback: str) -> list[str]:
    names: dict[str, None] = {}
    with closing(sqlite3.connect(":memory:")) as database:
        for place, title in enumerate(titles, 1):
            plain = title.lower().replace("%", " percent ")
            stem = "_".join(regex.findall(r"[^\W_]+", plain))[:48] or f"{fallback}_{place}"
            if not _is_free(database, stem):
                stem = f"{fallback}_{stem}"
            name, copies = stem, 1
            while name in names:
                name = f"{stem}_{(copies := copies + 1)}"
            names[name] = None
    return list(names)


def _is_free(database: sqlite3.Connection, name: str) -> bool:
    """SQLite itself knows best which words it reserves."""
    try:
        found = database.execute(f"SELECT {name} FROM (SELECT 'free' AS \"{name}\")").fetchone()
    except sqlite3.Error:
        return False
    return found == ("free",) and not name.startswith("sqlite_")
