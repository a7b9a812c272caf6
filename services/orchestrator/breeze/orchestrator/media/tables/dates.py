"""Reads dates as people write them, into the form that SQL's date functions take."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

# A time of day, or a duration.
CLOCK = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d))?")

_TIME = r"(?:,?[ T](\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)? ?(?:z|utc|[-+]\d\d:?\d\d)?)?"
_DATE = re.compile(rf"(.{{5,30}}?){_TIME}", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/年]|\.(?=\d+\.))(\d\d?)(?:[-/.月](\d\d?)日?|月)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_MONTH_YEAR = re.compile(r"(\d\d?)[-/](\d{4})")
_NAMED = re.compile(
    r"(?:[^\W\d]+, )?(?:(\d\d?)(?:st|nd|rd|th|\.)?[- /](?:de )?)?([^\W\d]{3,10})\.?[- /]"
    r"(?:(\d\d?)(?:st|nd|rd|th)?,? )?(?:de )?(\d{4}|\d\d)"
)
_MONTHS = (
    "january januar janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)


def date(text: str, day_first: bool) -> str | None:
    """A month alone becomes its first day. A time keeps its own zone, and so its own day."""
    if not (whole := _DATE.fullmatch(text)) or not (parts := _parts(whole[1].lower(), day_first)):
        return None
    year, month, day = parts
    hour, minute, second = (int(part or 0) for part in whole.group(2, 3, 4))
    if whole[5]:
        hour = hour % 12 + 12 * (whole[5].lower() == "pm")
    if year < 100:
        year += 2000 if year < 50 else 1900
    try:
        moment = datetime(year, month, day, hour, minute, second)  # noqa: DTZ001
    except ValueError:
        return None
    return str(moment).removesuffix(" 00:00:00") if 1600 <= year <= 2400 else None


def serial_date(days: float) -> str:
    """A spreadsheet's own form of a date, which shows when its format is lost."""
    moment = datetime(1899, 12, 30) + timedelta(seconds=round(days * 86400))  # noqa: DTZ001
    return str(moment).removesuffix(" 00:00:00")


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(abs(seconds)), 60)
    return f"{'-' * (seconds < 0)}{minutes // 60}:{minutes % 60:02}:{rest:02}"


def is_day_first(texts: Iterable[str]) -> bool | None:
    """None if both orders fit, and they differ."""
    ambiguous = False
    for text in texts:
        if form := _YEAR_LAST.match(text):
            first, second = int(form[1]), int(form[3])
            if max(first, second) > 12 or form[2] == ".":
                return second <= 12
            ambiguous |= first != second
    return None if ambiguous else True


def _parts(text: str, day_first: bool) -> tuple[int, int, int] | None:
    if form := _YEAR_FIRST.fullmatch(text):
        return int(form[1]), int(form[2]), int(form[3] or 1)
    # 1.2.10 is a version.
    if (form := _YEAR_LAST.fullmatch(text)) and (form[2] != "." or len(text) >= 8):
        day, month = (form[1], form[3]) if day_first else (form[3], form[1])
        return int(form[4]), int(month), int(day)
    if form := _MONTH_YEAR.fullmatch(text):
        return int(form[2]), int(form[1]), 1
    # "Mar 24" could be a day or a year.
    if (form := _NAMED.fullmatch(text)) and (
        form[1] or form[3] or len(form[4]) == 4 or "-" in text
    ):
        for number, names in enumerate(_MONTHS, 1):
            if f" {form[2]}" in f" {names}":
                return int(form[4]), number, int(form[1] or form[3] or 1)
    return None
