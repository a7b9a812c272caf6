"""The end of a reply's text, for frontends that read nothing from `done`.

It lists the sources, and what makes the answer incomplete. Every line of it has a fixed form, so
that it can be taken off again when the reply comes back in a history.
"""

import re
import unicodedata
from collections.abc import Sequence
from urllib.parse import quote

from markdown_it import MarkdownIt

from breeze.common.errors import BreezeError
from breeze.gateway.http.streams import Format
from breeze.v1.chat_pb2 import Done, Event, Source

LONGEST_TITLE = 120

# With these the answer is still whole.
_UNSAID = {
    "acquire_failed",
    "history_trimmed",
    "image_shrunk",
    "invalid_widget",
    "model_fallback",
    "thinking_unavailable",
}
_RULE = "\n\n---\n\n"
_SOURCE = re.compile(r"\d+\. (?:\[(.+)\]\(<(.+)>\)|_(.+)_)")
_FOOTER = re.compile(r"(?:\*\*Sources\*\*\n\n(?P<sources>(?:\d+\. .+\n)+)\n)?(?:⚠ .+\n\n)*")
# The tab tells it from a fence that the model wrote.
_OUR_FENCE = re.compile(r"\n(?:`{3,}|~{3,})\t")


class WithFooter:
    """Writes a reply as `inner` does, and the footer as its last text."""

    def __init__(self, inner: Format) -> None:
        self._inner = inner
        self._pieces: list[str] = []
        self.media_type, self.heartbeat = inner.media_type, inner.heartbeat
        self.patience_seconds = inner.patience_seconds

    def text(self, text: str) -> bytes:
        self._pieces.append(text)
        return self._inner.text(text)

    def event(self, event: Event) -> bytes:
        footer = for_done("".join(self._pieces), event.done) if event.HasField("done") else ""
        return (self._inner.text(footer) if footer else b"") + self._inner.event(event)

    def error(self, error: BreezeError) -> bytes:
        text, note = "".join(self._pieces), f"This reply is incomplete. {error.message}"
        footer = self._inner.text(_footer(text, [], [note])) if text.strip() else b""
        return footer + self._inner.error(error)


def for_done(text: str, done: Done) -> str:
    notes = [warning.message for warning in done.warnings if warning.code not in _UNSAID]
    return _footer(text, done.sources, notes)


def take_off(reply: str) -> tuple[str, list[Source]]:
    """The reply as the model wrote it, and the sources that its footer listed."""
    text, rule, end = reply.rpartition(_RULE)
    if not (rule and end.strip() and (footer := _FOOTER.fullmatch(end.rstrip() + "\n\n"))):
        return reply, []
    lines = [_SOURCE.fullmatch(line) for line in (footer["sources"] or "").splitlines()]
    sources = [
        Source(title=re.sub(r"\\(.)", r"\1", line[1] or line[3]), url=line[2])
        for line in lines
        if line
    ]
    if len(sources) < len(lines):
        return reply, []
    last_line = max(text.rfind("\n"), 0)
    return text[:last_line] if _OUR_FENCE.fullmatch(text, last_line) else text, sources


def _footer(text: str, sources: Sequence[Source], notes: Sequence[str]) -> str:
    listed = "\n".join(f"{number}. {_source(each)}" for number, each in enumerate(sources, 1))
    blocks = ["**Sources**", listed] if sources else []
    blocks += [f"⚠ {_plain(note)}" for note in dict.fromkeys(notes)]
    return _closing_fence(text) + _RULE + "\n\n".join(blocks) if blocks else ""


def _source(source: Source) -> str:
    page = f", page {source.page}" if source.page else ""
    title = _plain(source.title[:LONGEST_TITLE] + page) or _plain(source.url[:LONGEST_TITLE])
    if not source.url.lower().startswith(("http://", "https://")):
        return f"_{title or 'Untitled'}_"
    url = "".join(c if c.isprintable() and c not in "<>\\ `" else quote(c) for c in source.url)
    return f"[{title}](<{url}>)"


def _plain(text: str) -> str:
    """One line, in which nothing is markup or changes the direction of what follows."""
    kept = (c for c in text if c.isspace() or unicodedata.category(c) not in ("Cc", "Cf"))
    # Many frontends take an escaped bracket for the start of a formula.
    line = " ".join("".join(kept).split()).replace("[", "(").replace("]", ")")
    return re.sub(r"[\\`*_<>&~$]", r"\\\g<0>", line)


def _closing_fence(text: str) -> str:
    """A fence inside a list or a quote ends with it, at the rule."""
    if "```" not in text and "~~~" not in text:
        return ""
    last = MarkdownIt().disable("inline").parse(text + _RULE)[-1]
    return f"\n{last.markup}\t" if last.type == "fence" else ""
