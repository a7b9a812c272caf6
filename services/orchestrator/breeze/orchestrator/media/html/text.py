"""The text of an HTML document, with what its layout says put into plain characters.

Article extractors guess what matters, and lose cells, lists and replies. This keeps all that a
reader could see, and leaves the choice to the ranking of passages.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode

from breeze.common.workers.child import JobFailed
from breeze.orchestrator.media.html import inline
from breeze.orchestrator.media.html.tables import Grid

# The time to parse grows with the square of the depth, and is about a second here.
MAX_DEPTH = 20_000

_NESTING = re.compile(r"<(/?)(?:div|span|section|article|blockquote|[dou]l|table)\b", re.IGNORECASE)
_UNSEEN = {"script", "style", "template", "iframe", "noembed", "datalist", "rp", "annotation-xml"}
_BLOCK = re.compile(
    r"address|article|aside|blockquote|body|br|caption|center|d[dlt]|details|dialog|div|fieldset"
    r"|figcaption|figure|footer|form|h[1-6r]|header|hgroup|legend|li|main|menu|mtr|nav|[ou]l"
    r"|optgroup|option|p|pre|section|summary|t[dhr]|table|tbody|textarea|tfoot|thead|text|title"
)
# Tables that are built of other elements.
_ROLES = {"table": "table", "grid": "table", "treegrid": "table", "row": "tr"}
_ROLES |= dict.fromkeys(("cell", "gridcell", "columnheader", "rowheader"), "td")
# In preformatted text, other elements only give colour.
_MEANINGFUL = {"sup", "sub", "s", "del", "strike"}
_ROMAN = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_SPACE = re.compile(r"[\x00-\x20]+")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")
# Stand-ins for preformatted white space, and for the place where the page's own content begins.
_KEPT, _RESTORED = str.maketrans(" \n", "\x03\x04"), str.maketrans("\x03\x04", " \n")
_START = "\x05"


@dataclass
class _Element:
    node: LexborNode
    children: Iterator[LexborNode]
    preformatted: bool
    # The nearest table, and the nearest list's next number and step.
    grid: Grid
    count: list[int] | None
    parts: list[str] = field(default_factory=list)


def html_text(body: bytes, content_type: str | None = None) -> tuple[str, str]:
    """The title and the text."""
    tree = parsed(html_to_unicode(content_type, body)[1])
    return title_of(tree), text_of(tree)


def parsed(source: str) -> LexborHTMLParser:
    steps = (-1 if closing else 1 for closing in _NESTING.findall(source))
    if max(accumulate(steps), default=0) > MAX_DEPTH:
        raise JobFailed(f"its elements are nested more than {MAX_DEPTH:,} deep")
    return LexborHTMLParser(source)


def title_of(tree: LexborHTMLParser) -> str:
    title = tree.css_first("head > title") or tree.css_first("h1")
    return " ".join(title.text().split()) if title else ""


def text_of(tree: LexborHTMLParser, start: LexborNode | None = None) -> str:
    """What stands before `start` is moved to the end."""
    if tree.body is None:
        return ""
    text = ""
    # Not recursive: tags that are never closed nest thousands deep.
    stack = [_Element(tree.body, tree.body.iter(include_text=True), False, Grid(), None)]
    while stack:
        parent = stack[-1]
        if (node := next(parent.children, None)) is None:
            text = _leave(stack.pop())
            if stack:
                is_start = start is not None and parent.node.mem_id == start.mem_id
                stack[-1].parts.append(_START * is_start + text)
        elif node.is_text_node:
            parent.parts.append(_characters(node.text_content or "", parent.preformatted))
        elif node.is_element_node and _is_seen(node):
            stack.append(_enter(node, parent))
    before, _, after = text.partition(_START)
    lines = inline.spaced(f"{after.replace(_START, '')}\n{before}").split("\n")
    return "\n".join(filter(None, map(inline.tidy, lines))).translate(_RESTORED)


def _characters(text: str, preformatted: bool) -> str:
    return _CONTROL.sub("", text).translate(_KEPT) if preformatted else _SPACE.sub(" ", text)


def _is_seen(node: LexborNode) -> bool:
    """A hidden block is a tab or a folded reply. Hidden words are sort keys and spare copies."""
    if node.tag in _UNSEEN or "katex-html" in node.attrs.sget("class"):
        return node.attrs.sget("type").startswith("math/tex")
    return not _is_hidden(node) or bool(_BLOCK.fullmatch(_tag(node)))


def _is_hidden(node: LexborNode) -> bool:
    return "hidden" in node.attrs or bool(_HIDDEN.search(node.attrs.sget("style")))


def _tag(node: LexborNode) -> str:
    return _ROLES.get(node.attrs.sget("role")) or node.tag or ""


def _enter(node: LexborNode, parent: _Element) -> _Element:
    count = None if node.tag in ("ul", "menu") else parent.count
    if node.tag == "ol":
        down = "reversed" in node.attrs
        first = sum(child.tag == "li" for child in node.iter()) if down else 1
        count = [inline.number(node, "start", first), -1 if down else 1]
    preformatted = parent.preformatted or node.tag in ("pre", "textarea")
    grid = Grid() if _tag(node) == "table" else parent.grid
    return _Element(node, node.iter(include_text=True), preformatted, grid, count)


def _leave(element: _Element) -> str:
    node, text = element.node, "".join(element.parts)
    tag = _tag(node)
    if not _BLOCK.fullmatch(tag):
        verbatim = element.preformatted and tag not in _MEANINGFUL
        return text if verbatim else inline.render(node, element.parts)
    text = inline.struck_out(node, text)
    match tag:
        case "td" | "th":
            element.grid.add(node, text, hidden=_is_hidden(node))
            return ""
        case "tr" | "table" | "body":
            # Rows and cells that roles make may hold other text, or lack a parent.
            text = f"{text}\n{element.grid.end_row()}"
        case "thead" | "tbody" | "tfoot":
            element.grid.end_group()
        case "li" if element.count:
            number = inline.number(node, "value", element.count[0])
            element.count[0] = number + element.count[1]
            text = f"{_numeral(number, node.parent)}. {inline.trimmed(text)}"
        case "li" if item := inline.trimmed(text):
            text = f"• {item}"
        case "h1" | "h2" | "h3" | "h4" | "h5" | "h6" if heading := inline.trimmed(text):
            text = f"{'#' * int(tag[1])} {heading}"
        case "pre":
            text = text.rstrip("\x03\x04")
    return f"\n{text}\n"


def _numeral(number: int, within: LexborNode | None) -> str:
    kind = within.attrs.sget("type") if within else ""
    if kind in ("a", "A") and 0 < number <= 26:
        return chr(ord(kind) + number - 1)
    if kind in ("i", "I") and 0 < number < 40:
        roman = "x" * (number // 10) + _ROMAN[number % 10]
        return roman if kind == "i" else roman.upper()
    return str(number)
