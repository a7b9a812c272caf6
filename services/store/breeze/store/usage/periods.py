"""Ranges of UTC days, and the years, months and days that make them up."""

import calendar
from datetime import date

from breeze.common.people import today
from breeze.store.accounts.fields import invalid
from breeze.v1.people_pb2 import UsageQuery


def parse_day(field: str, text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise invalid(f"{field} must be a date such as 2027-01-31.") from None


def day_range(query: UsageQuery) -> tuple[date, date]:
    last = parse_day("to", query.to_date) if query.to_date.strip() else today()
    first = parse_day("from", query.from_date) if query.from_date.strip() else last.replace(day=1)
    if first > last:
        raise invalid("from must not be later than to, which is today unless it is given.")
    return first, last


def cover(first: date, last: date) -> dict[str, list[str]]:
    """The fewest periods that hold exactly the use of these days, by their kind."""
    if last >= today():
        # Nothing has been used later, so the running month and year are whole.
        last = date(today().year, 12, 31)
    periods: dict[str, list[str]] = {"year": [], "month": [], "day": []}
    ordinal = first.toordinal()
    while ordinal <= last.toordinal():
        day = date.fromordinal(ordinal)
        year_end = date(day.year, 12, 31)
        month_end = day.replace(day=calendar.monthrange(day.year, day.month)[1])
        if (day.month, day.day) == (1, 1) and year_end <= last:
            kind, end = "year", year_end
        elif day.day == 1 and month_end <= last:
            kind, end = "month", month_end
        else:
            kind, end = "day", day
        periods[kind].append(period(kind, day))
        ordinal = end.toordinal() + 1
    return periods


def period(kind: str, day: date) -> str:
    return day.isoformat()[: {"year": 4, "month": 7, "day": 10}[kind]]
