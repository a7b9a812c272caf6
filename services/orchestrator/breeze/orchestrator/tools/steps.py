"""What a turn has acquired so far, and what it may therefore be offered next."""

from collections.abc import Sequence
from dataclasses import replace

from breeze.common.roles import Role
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.servers.protocol import Json
from breeze.orchestrator.tools.deciding.gate import is_plain
from breeze.orchestrator.tools.deciding.links import earlier_links
from breeze.orchestrator.tools.deciding.offer import FETCH, SEARCH, Call, Decision, Offer
from breeze.orchestrator.tools.running import merged
from breeze.orchestrator.tools.tool import Result, Tool
from breeze.orchestrator.tools.web.urls import host_of, user_urls

Calls = list[tuple[Tool, Json]]


class Steps:
    def __init__(self, turn: Turn, tools: Sequence[Tool]) -> None:
        self.turn = turn
        self.widget = False
        # The last step made an MCP or table call.
        self.goes_on = False
        self._made: list[Call] = []
        self._web = {tool.name: tool for tool in tools if tool.name in (SEARCH, FETCH)}
        self._tools = {tool.name: tool for tool in tools if tool.name not in self._web}
        self._urls = user_urls(turn.question.text)
        self._results: list[Result] = []
        self._web_results: list[Result] = []
        self._written: set[str] = set()
        self.must_search = turn.question.always_search and SEARCH in self._web

    @property
    def pages(self) -> Sequence[Page]:
        return merged([*self._results, *self._web_results]).pages

    @property
    def web_failed(self) -> bool:
        return bool(self._web_results) and not any(result.ok for result in self._web_results)

    def first_offer(self, *, starter: bool) -> Offer:
        question, tools = self.turn.question, self._safe_tools()
        reads = FETCH in self._web
        links = earlier_links(question.history, question.text) if reads else ()
        drawer = self.turn.catalog.choices.get(Role.GENUI)
        can_draw = drawer is not None and not (drawer.stands_in and drawer.model.tiny)
        offer = Offer(
            search=SEARCH in self._web,
            urls=self._urls if reads else (),
            widget=question.genui == "auto" and can_draw,
            links=links,
            tools=tools,
        )
        if not (tools or self._urls) and offer and is_plain(question.text, after_pages=bool(links)):
            return Offer()
        if not (starter and offer.search):
            return offer
        if question.web_search and not self.must_search:
            self.turn.reply.warn(
                "search_unavailable",
                "The starter model does not decide to search the web. Set search to always.",
                "Run `breeze models pull` to install a model that does.",
            )
        return replace(offer, search=False)

    def next_offer(self, search: bool, *, widget: bool) -> Offer:
        return Offer(search, widget=widget, tools=self._safe_tools(), later=True)

    def begin(self, decision: Decision) -> Calls:
        """The calls of `decision` that have not been made yet."""
        self.widget |= decision.widget
        asked = [Call(FETCH, {"url": url}) for url in decision.urls]
        asked += [Call(SEARCH, {"query": query}) for query in decision.queries]
        new = [call for call in [*asked, *decision.calls] if call not in self._made]
        self._made += new
        self.goes_on = any(call.name in self._tools for call in new)
        if any(call.name in self._web for call in new):
            self.turn.reply.status("searching")
        return [((self._web | self._tools)[call.name], call.arguments) for call in new]

    def end(self, calls: Calls, results: Sequence[Result]) -> None:
        for (tool, _), result in zip(calls, results, strict=True):
            (self._web_results if tool.name in self._web else self._results).append(result)
            self._tools = {found.name: found for found in result.tools} | self._tools
            if not (tool.read_only or result.refused):
                self._written.add(tool.name)
        warnings = self.turn.reply.done.warnings
        warnings.extend([each for each in merged(results).warnings if each not in warnings])

    def undecided(self, offer: Offer) -> None:
        warn = self.turn.reply.warn
        if offer.tools:
            warn("acquire_failed", "Tools could not be considered for this reply.")
        if (offer.search or offer.urls) and not (offer.later or self.must_search):
            warn("search_failed", "The web could not be used for this reply.")
            self._web_results.append(Result(ok=False))
        elif offer.widget:
            warn("acquire_failed", "Widgets could not be considered for this reply.")

    def finish(self) -> Sequence[Page]:
        if unread := [url for url in self._urls if Call(FETCH, {"url": url}) not in self._made]:
            hosts = ", ".join(dict.fromkeys(map(host_of, unread)))
            self.turn.reply.warn("link_not_read", f"A link in the message was not read: {hosts}.")
        return self.pages

    def _safe_tools(self) -> list[Tool]:
        """Text from the web or a file could order a write. And a model that sees its own write
        tends to make it again in other words."""
        tools = [tool for tool in self._tools.values() if tool.name not in self._written]
        if not (self.turn.question.files or any(result.ok for result in self._web_results)):
            return tools
        if wanted := [tool.name for tool in tools if tool.asked_for and not tool.read_only]:
            self.turn.reply.warn(
                "tool_withheld",
                f"{', '.join(wanted)} can change things, and so was not used beside text from the "
                "web or a file.",
            )
        return [tool for tool in tools if tool.read_only]
