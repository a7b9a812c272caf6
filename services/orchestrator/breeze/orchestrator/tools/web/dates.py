"""The day on which a page was published."""

from contextlib import suppress
from datetime import date
from email.utils import parsedate_to_datetime


def day_of(written: str) -> str:
    """YYYY-MM-DD of a time in ISO's or HTTP's form. Any other gives nothing, and no guess."""
    with suppress(ValueError):
        return date.fromisoformat(written.strip()[:10]).isoformat()
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(written[:100]).date().isoformat()
    return ""
