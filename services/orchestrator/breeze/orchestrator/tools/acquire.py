"""The acquire pass: a model decides what the answer needs and tools get it, in a few steps."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from breeze.common.errors import BreezeError
from breeze.orchestrator.calls.plan import Plan
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.chat.question import is_blank
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.prompts.building import Prompt
from breeze.orchestrator.prompts.markers import inert
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.deciding.decider import Decider, PromptFor
from breeze.orchestrator.tools.deciding.offer import (
    MAX_QUERY_CHARACTERS,
    Decision,
    Offer,
    as_query,
)
from breeze.orchestrator.tools.running import run_tools
from breeze.orchestrator.tools.steps import Steps
from breeze.orchestrator.tools.tool import HasServers, Toolbox
from breeze.v1.orchestrator_pb2 import ToolServerStatus

logger = logging.getLogger(__name__)

WEB_FAILED_NOTE = (
    "(The web could not be used for this message. Answer from what you know, and say so.)"
)


@dataclass(frozen=True)
class Acquired:
    pages: Sequence[Page] = ()
    widget: bool = False
    # For the answering model.
    notes: Sequence[str] = ()

    def warn_of_cuts(self, prompt: Prompt, reply: Reply) -> None:
        """A web page is read in passages anyway, but a part of a result may mislead."""
        found = {page.url for page in self.pages if page.url}
        if found and found.isdisjoint(source.url for source in prompt.sources):
            reply.warn("evidence_dropped", "The window had no room for what was found on the web.")
        shown = "".join(prompt.question.content.split())
        results = (page.text for page in self.pages if not page.url)
        if any(
            len(text) > 2 * len(shown) or "".join(inert(text).split()) not in shown
            for text in results
        ):
            reply.warn("tool_result_cut", "The window had room for only a part of a tool's result.")


@dataclass
class Acquirer:
    settings: OrchestratorSettings
    toolboxes: Sequence[Toolbox]

    def tool_servers(self) -> list[ToolServerStatus]:
        remote = (box for box in self.toolboxes if isinstance(box, HasServers))
        return [server for box in remote for server in box.describe_servers()]

    async def acquire(self, turn: Turn, plan: Plan, prompt_for: PromptFor) -> Acquired:
        """`plan` is how the turn is answered if nothing is acquired."""
        if is_blank(turn.question.text):
            return Acquired()
        decider = Decider(turn, plan, prompt_for, self.settings.acquire_max_tokens)
        steps = Steps(turn, [tool for box in self.toolboxes for tool in box.offer(turn)])
        offer = steps.first_offer(starter=decider.is_starter)
        decision = await _decide(decider, offer, steps)
        if steps.must_search and not decision.queries:
            decision = replace(decision, queries=await _queries(decider, turn))
        for step in range(1, self.settings.max_tool_steps + 1):
            if not (calls := steps.begin(decision)):
                break
            steps.end(calls, await run_tools(calls, turn))
            if step == self.settings.max_tool_steps or not steps.goes_on:
                break
            later = steps.next_offer(offer.search, widget=offer.widget and decider.calls_tools)
            decision = await _decide(decider, later, steps)
        if turn.reply.done.tools and offer.widget and not (steps.widget or decider.calls_tools):
            # A reply under the schema names one need, and a tool came first.
            steps.widget = (await _decide(decider, Offer(widget=True), steps)).widget
        return Acquired(steps.finish(), steps.widget, [WEB_FAILED_NOTE] * steps.web_failed)


async def _decide(decider: Decider, offer: Offer, steps: Steps) -> Decision:
    """A decision that fails never fails the turn."""
    if not offer:
        return Decision()
    await steps.turn.take_slot(decider.model)
    steps.turn.reply.status("deciding")
    try:
        return await decider.decide(offer, steps.pages if offer.later else ())
    except (BreezeError, TimeoutError) as error:
        logger.warning("acquire failed", extra={"code": getattr(error, "code", "timeout")})
        steps.undecided(offer)
        return Decision()


async def _queries(decider: Decider, turn: Turn) -> list[str]:
    """For a search that must be made. A short first message is its own query."""
    text = turn.question.text
    before = [message.content for message in turn.question.history if message.role == "user"][-1:]
    if (before or len(text) > MAX_QUERY_CHARACTERS) and not decider.is_starter:
        turn.reply.status("deciding")
        try:
            if queries := await decider.queries():
                return queries
        except (BreezeError, TimeoutError):
            logger.warning("no query was written")
    own = as_query(text.lstrip()[: 4 * MAX_QUERY_CHARACTERS])
    subject = "".join(before)[: max(0, MAX_QUERY_CHARACTERS - len(own) - 1)]
    return [as_query(f"{subject} {own}")]
