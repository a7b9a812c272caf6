"""What a model's output passes through on its way into the reply."""

from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.filters.reasoning import ReasoningSplitter
from breeze.orchestrator.filters.remote_images import ImageGuard
from breeze.orchestrator.filters.widgets.stream import WidgetFilter
from breeze.orchestrator.servers.protocol import Delta


class Filters:
    def __init__(self, reply: Reply, *, guarded: bool) -> None:
        """`guarded`: the prompt holds untrusted text."""
        self._reply = reply
        self._splitter = ReasoningSplitter()
        self._widgets = WidgetFilter()
        self._guards = (ImageGuard(), ImageGuard()) if guarded else None

    def feed(self, delta: Delta) -> None:
        thought, text = self._splitter.feed(delta.text)
        self._add(delta.reasoning + thought, self._widgets.feed(text))

    def finish(self) -> None:
        thought, text = self._splitter.finish()
        self._add(thought, self._widgets.feed(text) + self._widgets.finish())
        if self._guards:
            self._reply.add(self._guards[0].finish(), self._guards[1].finish())
        self._reply.done.warnings.extend(self._widgets.warnings)

    def _add(self, reasoning: str, text: str) -> None:
        if self._guards:
            reasoning, text = self._guards[0].feed(reasoning), self._guards[1].feed(text)
        self._reply.add(reasoning, text)
