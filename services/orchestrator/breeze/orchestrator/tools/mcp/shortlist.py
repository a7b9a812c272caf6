"""Finds, among many tools, the few whose names and descriptions share words with a message."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from breeze.orchestrator.prompts.passages import Index
from breeze.orchestrator.tools.deciding.gate import is_plain
from breeze.orchestrator.tools.tool import Tool

MAX_OFFERED = 8
# A follow-up often names its subject only in the message before.
EARLIER_WEIGHT = 0.5

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Shortlist:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = tools
        self.is_short = len(tools) <= MAX_OFFERED
        texts = [_words(tool) for tool in tools]
        # One passage to a tool.
        self._index = Index.of(texts, size=4 * max(map(len, texts), default=1))

    def for_message(self, message: str, earlier: str = "") -> list[Tool]:
        """Nothing for a plain message. Of a few tools all, since one may need another's result."""
        matching = self.matching(message, earlier)
        if is_plain(message) and not any(tool.asked_for for tool in matching):
            return []
        if not self.is_short:
            return matching[: MAX_OFFERED - 1]
        names = {tool.name for tool in matching}
        return matching + [tool for tool in self._tools if tool.name not in names]

    def matching(self, message: str, earlier: str = "") -> list[Tool]:
        """Best first."""
        if not self._tools:
            return []
        scores, bears = self._index.match(message)
        scores = scores + EARLIER_WEIGHT * self._index.match(earlier)[0]
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
        return [replace(self._tools[number], asked_for=bool(bears[number])) for number in order]


def _words(tool: Tool) -> str:
    given = tool.parameters.get("properties")
    names = " ".join([tool.name, tool.name, *(given if isinstance(given, dict) else ())])
    return f"{_HUMP.sub(' ', names)} {tool.description}"
