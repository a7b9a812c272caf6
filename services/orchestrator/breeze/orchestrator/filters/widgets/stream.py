"""Passes a reply through as it streams, and lets no invalid widget block out."""

import re

from breeze.orchestrator.filters.widgets.block import Block, margin_of
from breeze.orchestrator.filters.widgets.body import BadWidget
from breeze.orchestrator.filters.widgets.fences import Fences, Line
from breeze.v1 import chat_pb2

_NEWLINE = re.compile(r"(\r\n|\r|\n)")
_MAY_OPEN = re.compile(
    r"`{0,2}|~{1,2}|`{3,}[\s\ufeff]*(?:[b&][^`]*)?|~{3,}[\s\ufeff]*(?:[b&].*)?", re.IGNORECASE
)
# A line that may still open a widget at this length waits for its end, and is not looked at again.
_LOOK = 80


class WidgetFilter:
    """The output depends on the text alone, not on how it is cut into pieces."""

    def __init__(self) -> None:
        self.warnings: list[chat_pb2.Warning] = []
        self._fences = Fences()
        self._block: Block | None = None
        self._retried = False
        # The current line: what has gone out, and what has not.
        self._sent: list[str] = []
        self._held: list[str] = []
        self._held_length = 0
        self._is_prose = False
        # A carriage return waits, since a line feed may belong to it.
        self._return = ""

    def feed(self, text: str) -> str:
        if self._is_prose and not self._return and "\n" not in text and "\r" not in text:
            self._sent.append(text)
            return text
        text, self._return = self._return + text, ""
        if text.endswith("\r"):
            text, self._return = text[:-1], "\r"
        *ended, rest = _NEWLINE.split(text)
        lines = zip(ended[::2], ended[1::2], strict=True)
        out = [self._extend(piece) + self._end_line(newline) for piece, newline in lines]
        return "".join(out) + self._extend(rest)

    def finish(self) -> str:
        newline, self._return = self._return, ""
        out = self._end_line(newline) if newline or self._held else ""
        if not (block := self._block):
            return out
        self._block = None
        try:
            return out + block.as_widget(None, self._fences.certain)
        except BadWidget as error:
            out += self._as_json(block, error)
            return out + ("" if out.endswith(("\n", "\r")) else "\n") + block.closer()

    def _extend(self, piece: str) -> str:
        """Adds to the current line, and returns what can go out now."""
        out = piece
        if self._block or self._held_length > _LOOK:
            out = ""
            if piece:
                self._held.append(piece)
        elif not self._is_prose:
            out = "" if self._held else margin_of(piece)
            held = "".join(self._held) + piece[len(out) :]
            self._is_prose = not _MAY_OPEN.fullmatch(held)
            if self._is_prose:
                out, held = out + held, ""
            self._held, self._held_length = [held] if held else [], len(held)
        self._sent.append(out)
        return out

    def _end_line(self, newline: str) -> str:
        sent, held = "".join(self._sent), "".join(self._held)
        self._sent, self._held, self._held_length, self._is_prose = [], [], 0, False
        line = sent + held
        kind = self._fences.read(line)
        out = ""
        if block := self._block:
            if kind is Line.CODE:
                return self._add(block, line, newline)
            closer = line if kind is Line.CLOSER else None
            out = self._release(block, closer, newline)
            if closer is not None:
                return out
            # The quote or list around the block has ended, and this line is what follows.
        opened = Block.opened_by(line, newline) if held else None
        if opened and kind is Line.OPENER:
            self._block, self._retried = opened, False
            return out + opened.margin[len(sent) :]
        return out + (self._defused(line, newline) if opened else line + newline)[len(sent) :]

    def _add(self, block: Block, line: str, newline: str) -> str:
        block.lines.append((line, newline))
        block.content.append(self._fences.content(line))
        if self._retried or not line.rstrip(" \t").endswith(block.fence[:3]):
            return ""
        # This looks meant to close the block. One try a block keeps the time linear.
        self._retried = True
        try:
            widget = block.as_widget(None, self._fences.certain)
        except BadWidget:
            return ""
        self._block = None
        self._fences.read(block.closer())
        return widget + newline

    def _release(self, block: Block, closer: str | None, newline: str) -> str:
        self._block = None
        try:
            widget = block.as_widget(closer, self._fences.certain)
        except BadWidget as error:
            return self._as_json(block, error) + ("" if closer is None else closer + newline)
        return widget + (block.newline if closer is None else newline)

    def _as_json(self, block: Block, error: BadWidget) -> str:
        self._warn(str(error))
        return block.json_opener() + "".join(self._defused(*line) for line in block.lines)

    def _defused(self, line: str, newline: str) -> str:
        """A line that is code to CommonMark stays as it is, unless a renderer may disagree."""
        if self._fences.certain or not (block := Block.opened_by(line, newline)):
            return line + newline
        self._warn("the Markdown around it is ambiguous")
        return block.margin + block.json_opener()

    def _warn(self, reason: str) -> None:
        message = f"A widget is shown as plain JSON, because {reason}."
        warning = chat_pb2.Warning(code="invalid_widget", message=message)
        if warning not in self.warnings:
            self.warnings.append(warning)
