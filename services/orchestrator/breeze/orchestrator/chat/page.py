"""The unit of evidence: a web page, a page of a file, or what a tool gave."""

import re
from dataclasses import dataclass

MAX_TITLE = 200

# Controls, halves of surrogate pairs, and the invisible characters that hide text from a reader.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e007f]"
)


@dataclass(frozen=True)
class Page:
    title: str
    url: str
    text: str
    file_id: str = ""
    # Of the page or slide in its file, from 1.
    number: int = 0
    date: str = ""


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def clean_page(title: str, url: str, text: str) -> Page:
    """The title becomes one short line, and the URL stands in for a missing one."""
    line = " ".join(printable(title[: 4 * MAX_TITLE]).split())
    return Page((line or url)[:MAX_TITLE], url, printable(text).strip())
