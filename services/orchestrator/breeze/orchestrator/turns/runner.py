"""A turn: acquire, plan, prompt, answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from breeze.common.roles import Role
from breeze.orchestrator.calls.catalog import Catalog
from breeze.orchestrator.calls.plan import Plan, reconcile
from breeze.orchestrator.calls.queue import Place, Queue
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.prompts.building import Budget, Prompt, fit_prompt, system_prompt
from breeze.orchestrator.prompts.widgets import widget_prompt
from breeze.orchestrator.servers.protocol import Model
from breeze.orchestrator.tools.acquire import Acquired, Acquirer
from breeze.orchestrator.tools.web.fetcher import Fetcher
from breeze.orchestrator.tracing.traces import Tracer
from breeze.orchestrator.turns.answer import answer
from breeze.orchestrator.turns.earlier_images import recall_images

HISTORY_TRIMMED = ("history_trimmed", "The oldest messages were left out to fit the window.")


@dataclass
class Turns:
    catalog: Catalog
    queue: Queue
    acquirer: Acquirer
    fetcher: Fetcher
    tracer: Tracer
    max_reply: int

    async def run(self, question: Question, place: Place, reply: Reply) -> None:
        """Returns once `reply` is whole. The caller ends it."""
        with self.tracer.start(
            "turn", question.user_id, question.session_id, question.text
        ) as trace:
            try:
                await self._run(Turn(question, reply, trace, place, self.catalog))
            finally:
                place.free_slot()
                trace.output = reply.text

    async def _run(self, turn: Turn) -> None:
        question, reply = turn.question, turn.reply
        images = await recall_images(turn, self.fetcher, self.max_reply) or bool(question.images)
        plan_for = partial(
            reconcile, self.catalog.choices, images=images, thinking=question.thinking
        )
        expected = plan_for(widgets=question.genui == "on", evidence=False)
        await turn.take_slot(expected.choice.model)
        reply.lap("queue")

        async def prompt_for(model: Model, pages: Sequence[Page]) -> Prompt:
            budget = Budget(*await turn.window(model), self.max_reply, expected.reply_share)
            history, asked = question.history, question.newest._replace(images=())
            if "vision" not in model.capabilities:
                history = [message._replace(images=()) for message in history]
            return await fit_prompt(system_prompt(), history, asked, budget, pages=pages)

        acquired = await self.acquirer.acquire(turn, expected, prompt_for)
        reply.lap("acquire")

        plan = plan_for(widgets=expected.widgets or acquired.widget, evidence=bool(acquired.pages))
        prompt = await self._prompt(turn, plan, acquired)
        _describe(question, plan, acquired, prompt, reply)
        await answer(turn, plan, prompt)

    async def _prompt(self, turn: Turn, plan: Plan, acquired: Acquired) -> Prompt:
        model, question = plan.choice.model, turn.question
        budget = Budget(*await turn.window(model), self.max_reply, plan.reply_share)
        system, notes = system_prompt(), list(acquired.notes)
        if plan.widgets:
            # The model that also writes plain replies must keep one system prompt, for its cache.
            if model == self.catalog.choices.get(Role.DEFAULT, plan.choice).model:
                notes.insert(0, widget_prompt())
            else:
                system = f"{system}\n\n{widget_prompt()}"
        note = "\n\n".join(notes)
        return await fit_prompt(
            system, question.history, question.newest, budget, note=note, pages=acquired.pages
        )


def _describe(
    question: Question, plan: Plan, acquired: Acquired, prompt: Prompt, reply: Reply
) -> None:
    """Says how the turn is answered, and where that differs from what was asked."""
    choice = plan.choice
    reply.done.model = choice.model.name
    reply.done.sources.extend(prompt.sources)
    if choice.warns:
        reply.warn(
            "model_fallback",
            f"{choice.configured} is not available, so {choice.model.name} answered.",
            hint="Run `breeze models pull` to install it.",
        )
    if question.thinking and not plan.reasons:
        cause = "widgets took the token budget" if plan.widgets else "this model cannot think"
        reply.warn("thinking_unavailable", f"Thinking was left off, because {cause}.")
    acquired.warn_of_cuts(prompt, reply)
    if prompt.trimmed:
        reply.warn(*HISTORY_TRIMMED)
