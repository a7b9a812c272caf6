"""Ranges of UTC days."""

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
