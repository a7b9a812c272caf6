"""The acquire pass: one model call decides what the answer needs, then the tools run."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from breeze.common.errors import BreezeError
from breeze.common.roles import Role
from breeze.orchestrator.calls.plan import Plan
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.chat.question import is_blank
from breeze.orchestrator.prompts.building import Budget, fit_prompt, system_prompt, today
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tools.deciding import (
    Decision,
    Offer,
    read_decision,
    schema_request,
    tool_request,
)
from breeze.orchestrator.tools.running import run_tools
from breeze.orchestrator.tools.tool import Tool, Toolbox

logger = logging.getLogger(__name__)

# The deciding model may have to be loaded, and to wait behind other turns.
DECISION_SECONDS = 120
# Room for the instruction that follows the message.
INSTRUCTION_TOKENS = 200


@dataclass(frozen=True)
class Acquired:
    pages: Sequence[Page] = ()
    widget: bool = False
    web_failed: bool = False


@dataclass
class Acquirer:
    settings: OrchestratorSettings
    toolboxes: Sequence[Toolbox]

    async def acquire(self, turn: Turn, plan: Plan) -> Acquired:
        """`plan` is how the turn is answered if nothing is acquired."""
        reply = turn.reply
        tools = {tool.name: tool for box in self.toolboxes for tool in box.offer(turn)}
        if is_blank(turn.question.text) or not (offer := _offer(turn, tools)):
            return Acquired()
        reply.status("deciding")
        try:
            async with asyncio.timeout(DECISION_SECONDS):
                decision = await self._decide(offer, turn, plan)
        except (BreezeError, TimeoutError) as error:
            logger.warning("acquire failed", extra={"code": getattr(error, "code", "timeout")})
            if tools:
                reply.warn("search_failed", "The web could not be used for this reply.")
                return Acquired(web_failed=True)
            reply.warn("acquire_failed", "Widgets could not be considered for this reply.")
            return Acquired()
        calls = [(tools["fetch_url"], {"url": url}) for url in decision.urls]
        calls += [(tools["web_search"], {"query": query}) for query in decision.queries]
        if not calls:
            return Acquired(widget=decision.widget)
        reply.status("searching")
        result = await run_tools(calls, turn)
        reply.done.warnings.extend(result.warnings)
        return Acquired(result.pages, decision.widget, web_failed=not result.pages)

    async def _decide(self, offer: Offer, turn: Turn, plan: Plan) -> Decision:
        choices, history = turn.catalog.choices, turn.question.history
        model = choices.get(Role.ACQUIRE, plan.choice).model
        chat_models = (plan.choice.model, choices.get(Role.DEFAULT, plan.choice).model)
        asked, tokens = turn.question.newest._replace(images=()), self.settings.acquire_max_tokens
        if "tools" in model.capabilities and model not in chat_models:
            recent = [(message.role, message.content) for message in history[-8:]]
            request = tool_request(offer, asked.content, recent, today())
        else:
            # Tool definitions go at the top of a prompt, and would void this model's cache.
            if "vision" not in model.capabilities:
                history = [message._replace(images=()) for message in history]
            window = await turn.window(model)
            budget = Budget(*window, self.settings.max_reply_tokens, plan.reply_share)
            prompt = await fit_prompt(system_prompt(), history, asked, budget)
            request = schema_request(offer, prompt.prefix(), asked.content)
            if (tokens := min(tokens, prompt.spare_tokens - INSTRUCTION_TOKENS)) < 1:
                raise BreezeError("context_overflow", "The message leaves no room to decide.")
        message = await turn.ask("acquire", model, request | {"max_tokens": tokens})
        return read_decision(offer, message)


def _offer(turn: Turn, tools: Mapping[str, Tool]) -> Offer:
    drawer, fetch = turn.catalog.choices.get(Role.GENUI), tools.get("fetch_url")
    can_draw = drawer is not None and not (drawer.stands_in and drawer.model.tiny)
    return Offer(
        search="web_search" in tools,
        urls=fetch.parameters["properties"]["url"]["enum"] if fetch else [],
        widget=turn.question.genui == "auto" and can_draw,
    )
