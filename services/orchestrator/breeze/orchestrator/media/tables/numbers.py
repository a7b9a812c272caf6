"""Reads numbers as people write them: 1.234,56 €, $(1,200), 12 %."""

import re
from collections.abc import Iterable

import regex

_CODES = (
    "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|RUB|kr|zł|Kč|руб|円|元|Rs|Fr"
)
_MEASURES = "[mk]?g|lbs?|oz|[mck]?m|m[²³]|mi|ft|m?l|[kM]Wh?|[KMGT]i?B|h|hrs|min|m?s|pcs|Stk|°[CF]"
_UNIT = regex.compile(
    rf"[A-Z]{{0,2}}\p{{Sc}}|%|(?<!\p{{L}})(?:{_CODES})(?!\p{{L}})\.?"
    # Without a space, 5m may be millions and 90s a decade.
    rf"|(?<=\d )(?:{_MEASURES})$|(?<=\d)(?:kg|[mck]m|ml|[KMGT]B)$",
    regex.MULTILINE,
)
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?")
_SIGNED = re.compile(r"\((.+)\)|[-−–](.+)|(.+)-|\+?(.+)")
# By decimal mark. A leading zero or a sixteenth digit makes a code, whose digits must be kept.
_FORMS = {
    mark: re.compile(
        rf"(0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:{group}\d{{3}}){{1,4}}|[1-9]\d?(?:{group}\d\d){{1,5}}"
        rf"{group}\d{{3}}|(?=\{mark}\d))(?:\{mark}(\d+))?"
        r"((?<=\d)[eE](?(2)[-+]?|[-+])\d\d?)?"
    )
    for mark, group in ((".", r"[,\s'’]"), (",", r"[.\s'’]"))
}


def number(text: str, mark: str) -> float | None:
    """`mark` is the decimal mark."""
    if mark == "." and _PLAIN.fullmatch(text):
        return float(text)
    if not (signed := _SIGNED.fullmatch(_UNIT.sub("", text.translate(FULL_WIDTH), 1).strip())):
        return None
    assert signed.lastindex
    if not (form := _FORMS[mark].fullmatch(signed[signed.lastindex].strip())):
        return None
    whole = "".join(filter(str.isdigit, form[1]))
    value = float(f"{whole or 0}.{form[2] or 0}{form[3] or ''}")
    return value if signed.lastindex == 4 else -value


def units(texts: Iterable[str]) -> list[str]:
    return sorted(set(_UNIT.findall("\n".join(texts))))


def decimal_mark(texts: Iterable[str]) -> str:
    """The mark with which more of `texts` are numbers. Empty if that does not decide."""
    lead = 0
    for text in texts:
        if "," in text or "." in text:
            lead += (number(text, ".") is not None) - (number(text, ",") is not None)
            if abs(lead) > 50:
                break
    return "." if lead > 0 else "," if lead else ""


def written(value: float) -> str:
    """Fifteen digits are as many as a float keeps of what was typed."""
    return f"{value + 0.0:.15g}"
