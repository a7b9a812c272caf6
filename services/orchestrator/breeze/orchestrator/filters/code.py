"""Knows where a reply, as far as it has come, is literal code to every Markdown renderer.

A CommonMark parser decides. It reads the text in each of the dialects that frontends use, since
a page could dictate Markdown that is code in one and an image in another.
"""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

import pyromark

# The parser reads a byte at most about so often, which keeps the time linear.
MAX_READINGS = 300

_GFM = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_FOOTNOTES
# The parser's own white space and line ends differ from CommonMark's in these.
_ODD = bytes.maketrans(b"\r\f\v\0", b"\nxxx")
_BLANK_LINE = re.compile(rb"\n[ \t]*\n")
_MATHS_FENCE = re.compile(rb"^[-+*>0-9.) \t]*\$\$+([^$\n]*)$", re.MULTILINE)
# With a bar, the opening of a fence is the head of a table to some.
_DRAWN = re.compile(r"mermaid|\|")
_TAB_AFTER_FENCE = re.compile(rb"(?<=```|~~~)[ \t]+(?=\n)")
# Renderers differ on where a table, HTML or maths may begin, and each cuts inline code apart.
_CELL_END = re.compile(rb"\n|(?<![^\\]\\)\|")
_TABLE = re.compile(rb"^[> \t]*+(?=.*[|:])[-|: \t]++$", re.MULTILINE)
_BLOCK = re.compile(rb"\n[> \t]*+(?:\$\$|<)")
# Bare links, labels, comments and maths swallow a backtick in some renderers.
_SWALLOWS = re.compile(
    rb"(?=((?:https?://|www\.)[^\s<`]{0,999}`|(?:\]\[|\[\^)[^\]`]{0,999}`|\$[^$]*\$|<[!?]))", re.I
)


class Place(Enum):
    PROSE = auto()
    CODE = auto()
    # Fences that a frontend draws instead of showing them.
    WIDGET = auto()
    DIAGRAM = auto()
    # After a backtick that nothing has closed yet.
    UNDECIDED = auto()


@dataclass
class _Reading:
    """Ranges of bytes."""

    spans: list[range] = field(default_factory=list)
    # With the info string.
    blocks: list[tuple[range, str]] = field(default_factory=list)
    # Where the text could as well begin.
    starts: set[int] = field(default_factory=set)

    def span_at(self, at: int) -> range | None:
        return next((span for span in self.spans if at in span), None)

    def block_at(self, at: int) -> tuple[range, str] | None:
        return next((block for block in self.blocks if at in block[0]), None)


def _read(source: bytes, options: pyromark.Options) -> _Reading:
    reading, depth = _Reading(), 0
    for event, place in pyromark.events_with_range(source.decode(), options=options):
        start, extent = place["start"], range(place["start"], place["end"])
        match event:
            case {"Code": _}:
                reading.spans.append(extent)
            case {"End": _}:
                depth -= 1
            case {"Start": tag}:
                match tag:
                    case {"CodeBlock": {"Fenced": str(info)}}:
                        reading.blocks.append((extent, info.strip().lower()))
                    case {"CodeBlock": _}:
                        reading.blocks.append((extent, ""))
                top = (
                    source.endswith(b"\n\n", 0, start)
                    if depth == 0
                    else (depth, tag) == (1, "Item")
                )
                if top and source.endswith(b"\n", 0, start):
                    reading.starts.add(start)
                depth += 1
    return reading


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace").replace(b"\r\n", b"\n").translate(_ODD)


class Code:
    def __init__(self) -> None:
        self._new: list[str] = []
        # As much of the reply as bears on what follows.
        self._source = b""
        self._allowance = 100 * MAX_READINGS
        self._line: Place | None = None
        self._saw_maths = self._lost = False

    def add(self, text: str) -> None:
        self._new.append(text)

    def place(self) -> Place:
        """Where the next character stands."""
        new, self._new = _encoded("".join(self._new)), []
        self._source += new
        self._allowance += MAX_READINGS * len(new)
        if self._line and b"\n" not in new:
            return self._line
        self._line, source, at = None, self._source, len(self._source)
        if not (readings := self._readings(b"x")):
            return Place.PROSE
        line = source.rfind(b"\n") + 1
        blocks = [reading.block_at(at) for reading in readings]
        self._follow_maths(readings[0])
        if any(block and "breeze" in block[1] and block[0].start < line for block in blocks):
            self._line = Place.WIDGET
        elif all(block and not self._opens_fence(block[0], line) for block in blocks):
            drawn = self._lost or any(block and _DRAWN.search(block[1]) for block in blocks)
            self._line = Place.DIAGRAM if drawn else Place.CODE
        place = self._line or (Place.UNDECIDED if self._is_open(readings[0]) else Place.PROSE)
        self._forget(readings, line)
        return place

    def span_ahead(self, ahead: str, *, whole: bool) -> int:
        """After UNDECIDED: how much of `ahead` is surely inline code. It is `whole` if it reaches
        the paragraph's end; if not, the next line may yet make a table, which cuts spans apart."""
        at, encoded = len(self._source), _encoded(ahead)
        readings, source = self._readings(encoded), self._source + encoded
        ends = [span.stop if (span := each.span_at(at)) else 0 for each in readings]
        if self._lost or not (end := min(ends, default=0)):
            return 0
        plain, start = readings[0], self._paragraph()
        line = source.rfind(b"\n", 0, at) + 1
        for span in (span for span in plain.spans if start <= span.start < end):
            text = source[span.start : span.stop]
            in_cells = span.stop > line and _CELL_END.search(text)
            if _BLOCK.search(text) or (in_cells and (not whole or _TABLE.search(source, start))):
                return 0
        for found in _SWALLOWS.finditer(source, start, end):
            reaches_code = found[1].startswith(b"<") or plain.span_at(found.end(1) - 1)
            if reaches_code and not (plain.span_at(found.start()) or plain.block_at(found.start())):
                return 0
        # Line ends have changed their length, and backticks have not.
        backticks = source.count(b"`", at, end)
        return len(ahead) - len(ahead.split("`", backticks)[-1])

    def _readings(self, ahead: bytes) -> list[_Reading]:
        source = self._source + ahead
        if self._allowance < len(source):
            return []
        self._allowance -= len(source)
        source = _TAB_AFTER_FENCE.sub(lambda gap: b" " * len(gap[0]), source)
        plain, without_html = pyromark.Options(0), source.replace(b"<", b",")
        return [_read(source, plain), _read(source, _GFM), _read(without_html, _GFM)]

    def _opens_fence(self, block: range, line: int) -> bool:
        return block.start >= line and self._source.startswith((b"```", b"~~~"), block.start)

    def _paragraph(self) -> int:
        return max((blank.end() for blank in _BLANK_LINE.finditer(self._source)), default=0)

    def _is_open(self, reading: _Reading) -> bool:
        ended = [block for block, _ in reading.blocks if block.stop <= len(self._source)]
        start = self._paragraph()
        closed = sum(
            self._source.count(b"`", max(start, code.start), code.stop)
            for code in reading.spans + ended
        )
        return self._source.count(b"`", start) > closed

    def _follow_maths(self, reading: _Reading) -> None:
        """Where `$$` is a fence, it may close inside what is code without it."""
        for fence in _MATHS_FENCE.finditer(self._source):
            if not reading.block_at(fence.start(1) - 1):
                self._saw_maths = True
            elif self._saw_maths and not fence[1].strip():
                self._lost = True

    def _forget(self, readings: list[_Reading], line: int) -> None:
        """Drops the blocks that have ended, and the finished lines of an open code block."""
        source = self._source
        blocks = {reading.block_at(len(source)) for reading in readings}
        if len(blocks) == 1 and (block := blocks.pop()) and block[0].start < line:
            source = source[: source.index(b"\n", block[0].start) + 1] + source[line:]
        starts = set.intersection(*(reading.starts for reading in readings))
        self._source = source[max((start for start in starts if start < line), default=0) :]
