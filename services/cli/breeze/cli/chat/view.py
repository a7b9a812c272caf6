"""Shows one reply as it streams."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.live import Live
from rich.markdown import CodeBlock, Markdown
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from breeze.cli.chat.widgets import draw
from breeze.cli.inert import inert
from breeze.common.widgets import LANGUAGE, read_widget


def _parser() -> MarkdownIt:
    # Rich drops whatever is parsed as HTML, such as the <T> of List<T>.
    return MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _Fence(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.lexer_name != LANGUAGE:
            yield from super().__rich_console__(console, options)
            return
        try:
            yield draw(read_widget(json.loads(self.text.plain)))
        except ValueError:
            # It has not all arrived, or the server is newer and knows more widgets.
            yield self.text


class _Prose(Markdown):
    elements = Markdown.elements | {"fence": _Fence}

    def __init__(self, text: str) -> None:
        # A hyperlink would hide where it leads.
        super().__init__("", code_theme="ansi_dark", hyperlinks=False)
        self.parsed = _parser().parse(text)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # Rich opens a list or a table with an empty line, and the view spaces blocks itself.
        segments = iter(super().__rich_console__(console, options))
        for first in segments:
            if getattr(first, "text", None) != "\n":
                yield first
                break
        yield from segments


class PlainView:
    """For a pipe: the reply's own Markdown, and nothing else."""

    def __init__(self) -> None:
        self._line_open = False

    def show(self, kind: str, piece: str) -> None:
        if kind == "text" and (piece := inert(piece)):
            sys.stdout.write(piece)
            sys.stdout.flush()
            self._line_open = not piece.endswith("\n")

    def close(self) -> None:
        self.show("text", "\n" * self._line_open)


class TerminalView:
    """Finished blocks are printed once, and only the last is redrawn, so scrolling works."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._kind = "status"
        self._pending = ""
        self._spinner = Spinner("dots", Text("waiting", "dim"))
        # Rich's own refresh can run in the middle of a print, and leaves stale lines behind.
        self._live = Live(self, console=console, transient=True, auto_refresh=False)
        self._drawing = threading.Lock()
        self._closed = threading.Event()
        self._live.start()
        threading.Thread(target=self._animate, daemon=True).start()

    def show(self, kind: str, piece: str) -> None:
        """`kind` is status, reasoning or text."""
        if kind == "status":
            self._spinner.update(text=Text(inert(piece), "dim"))
            return
        if kind != self._kind:
            self._print(len(self._pending))
            self._kind = kind
        self._pending += inert(piece)
        if "\n" in piece:
            self._print(self._finished())

    def close(self) -> None:
        self._closed.set()
        try:
            self._print(len(self._pending))
        finally:
            self._live.stop()

    def _animate(self) -> None:
        while not self._closed.wait(1 / 12):
            with self._drawing:
                if not self._closed.is_set():
                    self._live.refresh()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # The spinner stays, since a widget is held back for as long as it takes to write.
        lines = console.render_lines(self._block(self._pending), options, pad=False)
        room = max(console.height - 2, 1)
        yield SegmentLines(lines[-room:] if self._pending.strip() else [], new_lines=True)
        if self._kind != "status":
            self._spinner.text = Text()
        yield self._spinner

    def _finished(self) -> int:
        """How much of the pending text no later text can change."""
        if self._kind == "reasoning":
            return max(self._pending.rfind("\n\n"), 0)
        lines = self._pending.split("\n")[:-1]
        tokens = _parser().parse("\n".join(lines))
        last = max((t.map[0] for t in tokens if t.map and not t.level), default=0)
        return sum(len(line) + 1 for line in lines[:last])

    def _block(self, text: str) -> Text | _Prose:
        return _Prose(text) if self._kind == "text" else Text(text.strip(), "dim italic")

    def _print(self, length: int) -> None:
        with self._drawing:
            text, self._pending = self._pending[:length], self._pending[length:]
            if text.strip():
                self._console.print(Group(self._block(text), Text()))


@contextmanager
def reply_view(console: Console) -> Iterator[PlainView | TerminalView]:
    view = TerminalView(console) if console.is_terminal else PlainView()
    try:
        yield view
    finally:
        view.close()
