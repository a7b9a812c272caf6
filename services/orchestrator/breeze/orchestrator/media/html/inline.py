"""Inline HTML as text in which every number keeps its value."""

import re

from selectolax.lexbor import LexborNode

# Where an element begins and ends, until `spaced` has seen what stands on either side.
_OPEN, _CLOSE = "\x01", "\x02"
_EDGES = re.compile(r"[\x01\x02]+")
_SIGNED = re.compile(r"[-−+]\d")
# These style a part of a word or number, and do not set it apart.
_STYLES = {"b", "strong", "i", "em", "u", "mark", "font", "wbr"}

_DIGITS = "0123456789+-−=()"
_RAISED = str.maketrans(_DIGITS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_DIGITS, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
_NO_POWER = re.compile(r"st|nd|rd|th|er|ère|ème|TM|[^\w+−-]*|\[.*\]")
_SHIFTED = re.compile(r"align(?:\s*:\s*|-)(sup|sub)|(?<!\S)(sup|sub(?=script))(?:\s|$|e?r?scr)")
# Not `tag-strike`, which names a subject, nor `hover:line-through`.
_STRUCK = re.compile(
    r"decoration[\w-]*\s*:[^;]*line-through|(?<![a-z])(?<![a-z]:)(?<!no-)(?:line-through"
    r"|strike-?(?:through|d|out)|(?:(?<!\S)|(?:price|text)[-_]+)strike(?!\S)"
    r"|(?:old|was)[-_]*price)(?![a-z])|price[-_]+(?:old|was)(?![a-z])"
)
_ICON = re.compile(r"(?:\bfa|\bbi|icon)-(?:(check|tick|ok)(?:mark)?|times|xmark|x|cross)\b")
_FORMULAS = {
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "munderover": "{}_{}^{}",
    "mfrac": " ({}/{})",
    "mroot": " {}^(1/{})",
}


def render(node: LexborNode, parts: list[str]) -> str:
    """`parts` are the texts of the element's children."""
    tag, text = node.tag or "", "".join(parts)
    if tag == "math" and (source := _tex(node)):
        return f" {source} "
    if formula := _FORMULAS.get(tag):
        terms = [term if term.isalnum() else f"({term})" for term in map(one_line, parts) if term]
        text = formula.format(*terms) if len(terms) == formula.count("{}") else " ".join(terms)
    elif tag in ("msqrt", "rt"):
        text = f"{'√' * (tag == 'msqrt')}({one_line(text)})"
    elif tag in ("sup", "sub"):
        text = _shifted(node, text, tag)
    elif shift := _SHIFTED.search(_looks(node)):
        text = _shifted(node, text, shift[1] or shift[2])
    elif not trimmed(text) and (label := _label(node)):
        text = f" ({label}) "
    text = struck_out(node, text)
    if tag in _STYLES and not (node.next and node.next.is_element_node):
        return text
    return f"{_OPEN}{text}{_CLOSE}" if text else ""


def struck_out(node: LexborNode, text: str) -> str:
    marked = node.tag in ("s", "del", "strike") or "data-a-strike" in node.attrs
    if (marked or _STRUCK.search(_looks(node))) and (old := trimmed(text)):
        return text if old.startswith("(struck out: ") else f" (struck out: {old}) "
    return text


def spaced(text: str) -> str:
    """Parts neighbours that only a style sheet keeps apart, as in `<span>4</span><span>12`."""

    def gap(edge: re.Match[str]) -> str:
        left, right = text[edge.start() - 1 : edge.start()], text[edge.end() : edge.end() + 1]
        digits = left.isdigit() and right.isdigit() and left.isdecimal() == right.isdecimal()
        if digits or (left.isdecimal() and _SIGNED.match(text, edge.end())):
            return " "
        words = left.isalnum() and (right.isupper() or right.isdecimal())
        return " " if words and _CLOSE + _OPEN in edge[0] else ""

    return _EDGES.sub(gap, text)


def tidy(line: str) -> str:
    return " ".join(filter(None, line.split(" "))) if line.strip() else ""


def trimmed(text: str) -> str:
    return text.strip(f" \n\xa0{_OPEN}{_CLOSE}")


def one_line(text: str, joint: str = " ") -> str:
    return joint.join(filter(None, map(tidy, spaced(text).split("\n"))))


def number(node: LexborNode, attribute: str, default: int) -> int:
    digits = re.match(r"\s*(-?[0-9]{1,9})", node.attrs.sget(attribute))
    return int(digits[1]) if digits else default


def _looks(node: LexborNode) -> str:
    return f"{node.attrs.sget('class')} {node.attrs.sget('style')}".lower()


def _shifted(node: LexborNode, text: str, way: str) -> str:
    if not (inner := one_line(text)) or (way == "sup" and _NO_POWER.fullmatch(inner)):
        return text
    if node.css_first("a[href*='#']") or (node.parent and "#" in node.parent.attrs.sget("href")):
        return f" [note {inner}] "
    if not inner.strip(_DIGITS):
        inner = inner.translate(_RAISED if way == "sup" else _LOWERED)
    else:
        inner = f"{'^' if way == 'sup' else '_'}({inner})"
    return " " * text.startswith(" ") + inner + " " * text.endswith(" ")


def _tex(math: LexborNode) -> str:
    source = math.css_first("annotation[encoding*='tex']")
    return " ".join((source.text() if source else math.attrs.sget("alttext")).split())


def _label(node: LexborNode) -> str:
    """What a picture, an icon or a form's field says."""
    attribute = node.attrs.sget
    label = attribute("alt") or attribute("aria-label") or attribute("title")
    if node.tag == "input" and attribute("type") in ("checkbox", "radio"):
        label = "ticked" if "checked" in node.attrs else "not ticked"
    elif node.tag in ("input", "meter", "progress"):
        label = "" if attribute("type") in ("hidden", "password") else attribute("value")
    elif not label and (icon := _ICON.search(attribute("class"))):
        label = "✓" if icon[1] else "✗"
    return " ".join(filter(str.isprintable, label.split()))
