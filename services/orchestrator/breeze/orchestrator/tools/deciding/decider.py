"""Puts a turn's questions to the deciding model, in the style that suits it."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from breeze.common.errors import BreezeError
from breeze.common.history import clip
from breeze.common.roles import Role
from breeze.orchestrator.calls.plan import Plan
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.filters.reasoning import ReasoningSplitter
from breeze.orchestrator.prompts.building import Prompt
from breeze.orchestrator.prompts.evidence import evidence_block
from breeze.orchestrator.servers.protocol import Json, Model
from breeze.orchestrator.settings import STARTER_MODEL, full_name
from breeze.orchestrator.tools.deciding import by_schema, by_tools
from breeze.orchestrator.tools.deciding.offer import SEARCH, Call, Decision, Offer, accepted, fields

# The deciding model may have to be loaded.
SECONDS = 120
# For a model that reasons although it was told not to, and for long arguments.
SECOND_TRY_TOKENS = 2048
MOST_RESULT_TOKENS = 2000
TEMPLATE_TOKENS = 200
LEAST_REPLY_TOKENS = 64

# The turn's prompt for a model, with these pages as evidence.
PromptFor = Callable[[Model, Sequence[Page]], Awaitable[Prompt]]


class Decider:
    def __init__(self, turn: Turn, plan: Plan, prompt_for: PromptFor, max_tokens: int) -> None:
        self._turn, self._prompt_for, self._max_tokens = turn, prompt_for, max_tokens
        choices = turn.catalog.choices
        self.model = model = turn.catalog.decider(plan.choice.model)
        answers = model in (plan.choice.model, choices.get(Role.DEFAULT, plan.choice).model)
        # Tool definitions go at the top of a prompt, and would void the cache of one that answers.
        self.calls_tools = "tools" in model.capabilities and not answers
        chosen = any(each.model == model and not each.stands_in for each in choices.values())
        self.is_starter = full_name(model.name) == STARTER_MODEL and not chosen

    async def decide(self, offer: Offer, results: Sequence[Page]) -> Decision:
        """Tools that the window has no room for are left out, the least likely first."""
        question = self._turn.question
        counter = (await self._turn.window(self.model)).counter
        prefix, message, room = await self._context()
        shown = ""
        if results:
            share = min(room // 2, MOST_RESULT_TOKENS)
            shown, _ = await asyncio.to_thread(
                evidence_block, results, question.text, share, counter.count
            )
        while True:
            if self.calls_tools:
                request = by_tools.request(offer, message, question.history, question.today, shown)
                added = json.dumps(request, ensure_ascii=False)
            else:
                request = by_schema.request(offer, prefix, message, shown)
                added = request["messages"][-1]["content"].removeprefix(message)
            spare = room - counter.count(added)
            if spare >= self._max_tokens or len(offer.tools) <= 1:
                break
            offer = replace(offer, tools=offer.tools[:-1])
        reply = await self._ask(request, spare, long=bool(offer.tools))
        decided = by_schema.calls_in(offer, fields(reply["content"]) or {})
        return accepted(offer, by_tools.calls_in(reply) if self.calls_tools else decided)

    async def queries(self) -> list[str]:
        prefix, message, room = await self._context()
        if self.calls_tools:
            prefix = by_tools.recent(self._turn.question.history)
        request = by_schema.query_request(prefix, message)
        reply = await self._ask(request, room - TEMPLATE_TOKENS)
        return accepted(Offer(search=True), [Call(SEARCH, fields(reply["content"]) or {})]).queries

    async def _context(self) -> tuple[list[Json], str, int]:
        """What comes before the message, the message, and the tokens that are left."""
        if self.calls_tools:
            window = await self._turn.window(self.model)
            message = clip(self._turn.question.text, by_tools.MESSAGE_BYTES)
            return [], message, window.tokens - TEMPLATE_TOKENS
        prompt = await self._prompt_for(self.model, ())
        return prompt.prefix(), prompt.question.content, prompt.spare_tokens

    async def _ask(self, request: Json, spare: int, *, long: bool = False) -> Json:
        """The reply, without its reasoning. One that ran out of tokens is asked for again."""
        if spare < min(LEAST_REPLY_TOKENS, self._max_tokens):
            raise BreezeError("context_overflow", "The message leaves no room to decide.")
        budgets = {
            min(self._max_tokens, spare),
            min(max(SECOND_TRY_TOKENS, self._max_tokens), spare),
        }
        for tokens in sorted(budgets):
            async with asyncio.timeout(SECONDS):
                body = request | {"temperature": 0, "max_tokens": tokens}
                reply, outcome = await self._turn.ask_fully("acquire", self.model, body)
            if not outcome.finish_reason:
                break
            content = reply.get("content")
            reasoning, text = ReasoningSplitter().feed(content if isinstance(content, str) else "")
            reasoned = reasoning or reply.get("reasoning") or reply.get("reasoning_content")
            if "tools" in request:
                # A model that calls no tool often starts to answer, and is cut short.
                unfinished = not text.strip() or (long and "{" in text[:40])
                decided = reply.get("tool_calls") or not (
                    outcome.finish_reason == "length" and unfinished
                )
            else:
                decided = fields(text) is not None
            if decided:
                return reply | {"content": text}
            if outcome.finish_reason != "length" or not (reasoned or long or not text.strip()):
                break
        raise BreezeError("undecided", "The model came to no decision.")
