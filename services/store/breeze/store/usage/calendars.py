"""All of a user's use in one document, so that a report of any range reads one for each user.

Each number has a list by month for each year of use, and a list by day for each month of use:

    requests2027: [January, February, ...], requests2027-1: [1 January, 2 January, ...]
"""

from collections.abc import Iterable, Mapping
from datetime import date

from breeze.store.database import Document

Use = tuple[date, Mapping[str, int]]


def lists(uses: Iterable[Use]) -> dict[str, list[int]]:
    made = dict[str, list[int]]()
    for day, numbers in uses:
        for name, number in numbers.items():
            made.setdefault(_months(name, day.year), [0] * 12)[day.month - 1] += number
            made.setdefault(_days(name, day), [0] * 31)[day.day - 1] += number
    return made


def plus(field: str, numbers: list[int]) -> Document:
    """The expression for a stored list with `numbers` added, place by place."""
    pairs = {"inputs": [{"$ifNull": [f"${field}", []]}, numbers], "useLongestLength": True}
    return {"$map": {"input": {"$zip": pairs}, "in": {"$sum": "$$this"}}}


def total(name: str, first: date, last: date) -> Document:
    """The expression for a number's sum over these days, both included."""
    if (first.year, first.month) == (last.year, last.month):
        return _part(_days(name, first), first.day, last.day)
    parts = [_part(_days(name, first), first.day, 31), _part(_days(name, last), 1, last.day)]
    for year in range(first.year, last.year + 1):
        start = first.month + 1 if year == first.year else 1
        end = last.month - 1 if year == last.year else 12
        if start <= end:
            parts.append(_part(_months(name, year), start, end))
    return {"$add": parts}


def _months(name: str, year: int) -> str:
    return f"{name}{year}"


def _days(name: str, day: date) -> str:
    return f"{name}{day.year}-{day.month}"


def _part(field: str, first: int, last: int) -> Document:
    """Places are counted from 1."""
    return {"$sum": {"$slice": [f"${field}", first - 1, last - first + 1]}}
