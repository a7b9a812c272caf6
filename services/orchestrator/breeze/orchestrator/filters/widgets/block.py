"""One widget block, held from its opening fence until it can be checked."""

import html
import json
import re
from dataclasses import dataclass, field

from breeze.common.widgets import LANGUAGE
from breeze.orchestrator.filters.widgets.body import mended_body, one_line

# All that may stand before a fence on its line: indentation, and the marks of quotes and lists.
_MARGIN = " \t>+*0123456789.)\ufeff-"

_FENCE = re.compile(rf"([{_MARGIN}]*+)(`{{3,}}+(?!.*`)|~{{3,}}+)(.*)")
_LANGUAGE = re.compile(rf"[\s\ufeff]*{LANGUAGE}(?![a-z0-9_-])(.*)", re.IGNORECASE | re.DOTALL)
_ENTITY = re.compile(r"&#?\w{1,32};")


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(_MARGIN))]


@dataclass
class Block:
    margin: str
    fence: str
    # What follows the fence, and the part of that which is JSON begun a line too early.
    info: str
    head: str
    newline: str
    # The lines after the opening one: as they came with their ends, and without their margins.
    lines: list[tuple[str, str]] = field(default_factory=list)
    content: list[str] = field(default_factory=list)

    @classmethod
    def opened_by(cls, line: str, newline: str) -> "Block | None":
        """The block that `line` opens, if it stands where a fence can."""
        if not (fence := _FENCE.fullmatch(line)):
            return None
        decoded = _ENTITY.sub(lambda entity: html.unescape(entity[0]), fence[3])
        if not (language := _LANGUAGE.match(decoded.replace("\\-", "-"))):
            return None
        margin, marks, info = fence.groups()
        early = language[1].lstrip().startswith("{") and "{" in info
        return cls(margin, marks, info, info[info.index("{") :] if early else "", newline)

    def as_widget(self, closer: str | None, certain: bool) -> str:
        """The valid block, from its fence on. `closer` is its last line. Raises BadWidget."""
        body = "\n".join([self.head, *self.content])
        # A closing fence may be too short, or stand right after the JSON.
        mended = mended_body(bare := body.rstrip(" \t\n`~"))
        untouched = mended == bare == body.rstrip(" \t\n") and self.info.strip(" ") == LANGUAGE
        lines = "".join(map("".join, self.lines))
        read_exactly = not self.margin or (certain and "\t" not in lines)
        if closer is not None and untouched and read_exactly:
            return self.fence + self.info + self.newline + lines + closer
        # Lines that repeat the fence's margin stay in its quote or list for any renderer.
        start = (self.newline or "\n") + self._indentation()
        return f"{self.fence}{LANGUAGE}{start}{one_line(json.loads(mended))}{start}{self.fence}"

    def json_opener(self) -> str:
        """The opening line of an ordinary block, from its fence on."""
        return f"{self.fence}json {self.head}".rstrip(" ") + self.newline

    def closer(self) -> str:
        return self._indentation() + self.fence

    def _indentation(self) -> str:
        # A quote's mark swallows one space, which must not be one that stands for a list's mark.
        spaced = re.sub(r">(?=[^ >])", "> ", self.margin.expandtabs(4).replace("\ufeff", ""))
        return re.sub(r"[^>]", " ", spaced)
