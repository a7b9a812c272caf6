"""The acquire pass: one model call decides what the answer needs, then the tools run."""

import asyncio
import logging
from dataclasses import dataclass, field

from breeze.common.errors import BreezeError
from breeze.common.roles import Role
from breeze.orchestrator.calls.models import Models
from breeze.orchestrator.calls.plan import Plan
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.prompts.building import fit_prompt, system_prompt, today
from breeze.orchestrator.tools.deciding import (
    Decision,
    Offer,
    read_decision,
    schema_request,
    tool_request,
)
from breeze.orchestrator.tools.web.tools import Web
from breeze.orchestrator.tools.web.urls import user_urls
from breeze.orchestrator.tracing.traces import Trace

logger = logging.getLogger(__name__)

# The deciding model may have to be loaded, and to wait behind other turns.
DECISION_SECONDS = 120
# Room for the instruction that follows the message.
INSTRUCTION_TOKENS = 200
# URLs are looked for at the start of a message, as far as any window reaches.
URL_SCAN_CHARACTERS = 200_000


@dataclass(frozen=True)
class Acquired:
    pages: list[Page] = field(default_factory=list)
    widget: bool = False
    web_failed: bool = False


class Researcher:
    def __init__(self, models: Models, web: Web, max_tokens: int) -> None:
        self._models = models
        self._web = web
        self._max_tokens = max_tokens

    async def acquire(self, question: Question, plan: Plan, reply: Reply, trace: Trace) -> Acquired:
        """`plan` is how the turn is answered if nothing is acquired."""
        if question.web_search and not self._web.providers:
            reply.warn(
                "search_unavailable",
                "Web search is not set up on this server. Set TAVILY_API_KEY or SEARXNG_URL.",
            )
        if not (offer := self._offer(question)):
            return Acquired()
        reply.status("deciding")
        try:
            async with asyncio.timeout(DECISION_SECONDS):
                decision = await self._decide(offer, question, plan, trace)
        except (BreezeError, TimeoutError) as error:
            logger.warning("acquire failed", extra={"code": getattr(error, "code", "timeout")})
            if offer.search or offer.urls:
                reply.warn("search_failed", "The web could not be used for this reply.")
                return Acquired(web_failed=True)
            reply.warn("acquire_failed", "Widgets could not be considered for this reply.")
            return Acquired()
        if not (decision.queries or decision.urls):
            return Acquired(widget=decision.widget)
        reply.status("searching")
        findings = await self._web.gather(decision.queries, decision.urls, trace)
        reply.done.warnings.extend(findings.warnings)
        return Acquired(findings.pages, decision.widget, findings.failed)

    def _offer(self, question: Question) -> Offer:
        if question.text.blank:
            return Offer(search=False, urls=[], widget=False)
        web = question.web_search is not False
        drawer = self._models.catalog.choices.get(Role.GENUI)
        can_draw = drawer is not None and not (drawer.stands_in and drawer.model.tiny)
        return Offer(
            search=web and bool(self._web.providers),
            urls=user_urls(question.text.beginning(URL_SCAN_CHARACTERS)) if web else [],
            widget=question.genui == "auto" and can_draw,
        )

    async def _decide(self, offer: Offer, question: Question, plan: Plan, trace: Trace) -> Decision:
        choices = self._models.catalog.choices
        model = choices.get(Role.ACQUIRE, plan.choice).model
        chat_models = (plan.choice.model, choices.get(Role.DEFAULT, plan.choice).model)
        asked, max_tokens = question.newest._replace(images=()), self._max_tokens
        if "tools" in model.capabilities and model not in chat_models:
            recent = [(message.role, message.content) for message in question.history[-8:]]
            request = tool_request(offer, asked.content, recent, today())
        else:
            # Tool definitions go at the top of a prompt, and would void this model's cache.
            history = question.history
            if "vision" not in model.capabilities:
                history = [message._replace(images=()) for message in history]
            budget = await self._models.budget(model, plan.reply_share)
            prompt = await fit_prompt(system_prompt(), history, asked, budget)
            request = schema_request(offer, prompt.prefix(), asked.content)
            max_tokens = min(max_tokens, prompt.spare_tokens - INSTRUCTION_TOKENS)
            if max_tokens < 1:
                raise BreezeError("context_overflow", "The message leaves no room to decide.")
        answer = await self._models.ask(model, request, max_tokens, trace, "acquire")
        return read_decision(offer, answer)
