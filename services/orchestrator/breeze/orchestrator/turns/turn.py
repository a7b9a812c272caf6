"""A turn: acquire, plan, prompt, stream."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from breeze.common.errors import error_code
from breeze.common.roles import Role, answer_role
from breeze.orchestrator.calls.models import Models
from breeze.orchestrator.calls.plan import Plan, reconcile
from breeze.orchestrator.calls.queue import Admission, Ticket
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.media.images import prepare_images
from breeze.orchestrator.metrics import FIRST_TOKEN_SECONDS, TOKENS
from breeze.orchestrator.prompts.building import Prompt, fit_prompt, system_prompt
from breeze.orchestrator.prompts.widgets import widget_prompt
from breeze.orchestrator.servers.pacer import Pacer
from breeze.orchestrator.tools.acquire import Acquired, Researcher
from breeze.orchestrator.tools.web.fetcher import Fetcher
from breeze.orchestrator.tracing.traces import Trace, Tracer
from breeze.orchestrator.turns.answer import stream_answer
from breeze.orchestrator.turns.earlier_images import recall_images

WEB_FAILED_NOTE = (
    "(The web could not be used for this message. Answer from what you know, and say so.)"
)
HISTORY_TRIMMED = ("history_trimmed", "The oldest messages were left out to fit the window.")


class _Stopwatch:
    def __init__(self) -> None:
        self._since = time.monotonic()

    def lap(self, phase: str) -> None:
        since, self._since = self._since, time.monotonic()
        FIRST_TOKEN_SECONDS.labels(phase).observe(self._since - since)


@dataclass
class Turns:
    models: Models
    admission: Admission
    researcher: Researcher
    fetcher: Fetcher
    tracer: Tracer
    pacer: Pacer

    async def admit(self, question: Question) -> Ticket:
        """Prepares the images and keeps a place in the queue. The caller gives the place back."""
        if question.images:
            self.admission.check_room()
            question.images = await prepare_images(question.images, self.fetcher)
        return self.admission.reserve(question.user_id)

    async def run(self, question: Question, ticket: Ticket, reply: Reply) -> None:
        """Returns once `reply` is whole. The caller ends it."""
        asked = question.newest.content
        trace = self.tracer.start(
            "turn", user_id=question.user_id, session_id=question.session_id, input=asked
        )
        try:
            await self._answer(question, ticket, reply, trace)
        except BaseException as error:
            trace.end(output=reply.text, error=error_code(error))
            raise
        trace.end(output=reply.text)

    async def _answer(self, question: Question, ticket: Ticket, reply: Reply, trace: Trace) -> None:
        catalog, watch = self.models.catalog, _Stopwatch()
        await self._wait_for_slot(question, ticket, reply)
        watch.lap("queue")

        recalled = await recall_images(question, self.models, self.fetcher, reply)
        images, widgets = recalled or bool(question.images), question.genui == "on"
        plan_for = partial(reconcile, catalog.choices, images=images, thinking=question.thinking)
        expected = plan_for(widgets=widgets, evidence=False)
        acquired = await self.researcher.acquire(question, expected, reply, trace)
        watch.lap("acquire")

        plan = plan_for(widgets=widgets or acquired.widget, evidence=bool(acquired.pages))
        prompt = await self._prompt(question, plan, acquired, reply)
        _describe(question, plan, acquired, prompt, reply)
        await self._stream(plan, prompt, reply, trace, watch)

    async def _wait_for_slot(self, question: Question, ticket: Ticket, reply: Reply) -> None:
        role = answer_role(
            images=bool(question.images),
            widgets=question.genui == "on",
            thinking=question.thinking,
            evidence=False,
        )
        choice = self.models.catalog.choices.get(role)
        self.admission.join(ticket, choice.model.name if choice else "")
        if not ticket.started.is_set():
            reply.status("queued")
            await ticket.started.wait()

    async def _prompt(
        self, question: Question, plan: Plan, acquired: Acquired, reply: Reply
    ) -> Prompt:
        model = plan.choice.model
        budget = await self.models.budget(model, plan.reply_share, lambda: reply.status("loading"))
        system, notes = system_prompt(), [WEB_FAILED_NOTE] if acquired.web_failed else []
        if plan.widgets:
            # The model that also writes plain replies must keep one system prompt, for its cache.
            if model == self.models.catalog.choices.get(Role.DEFAULT, plan.choice).model:
                notes.insert(0, widget_prompt())
            else:
                system = f"{system}\n\n{widget_prompt()}"
        note = "\n\n".join(notes)
        return await fit_prompt(
            system, question.history, question.newest, budget, note=note, pages=acquired.pages
        )

    async def _stream(
        self, plan: Plan, prompt: Prompt, reply: Reply, trace: Trace, watch: _Stopwatch
    ) -> None:
        model = plan.choice.model
        span = trace.span("answer", input=prompt.question.content, model=model.name)

        def on_first_token() -> None:
            watch.lap("model")
            span.first_token()
            self.models.note_use(model)

        try:
            client = self.models.client(model)
            await stream_answer(client, _request(plan, prompt), reply, self.pacer, on_first_token)
        except BaseException as error:
            span.end(output=reply.text, error=error_code(error))
            if isinstance(error, Exception):
                self.models.catalog.look_again()
            raise
        usage = reply.done.usage
        span.end(output=reply.text, usage=usage)
        TOKENS.labels(model.name, "prompt").inc(usage.prompt_tokens)
        TOKENS.labels(model.name, "completion").inc(usage.completion_tokens)


def _request(plan: Plan, prompt: Prompt) -> dict[str, Any]:
    request = {
        "model": plan.choice.model.name,
        "messages": prompt.messages(),
        "max_tokens": prompt.max_tokens,
        # Left out, Ollama makes both of these 1.0, whatever the model's own defaults are.
        "temperature": 0.3 if plan.widgets else 0.6,
        "top_p": 0.9,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if not plan.choice.model.hosted:
        request["reasoning_effort"] = "medium" if plan.reasons else "none"
    return request


def _describe(
    question: Question, plan: Plan, acquired: Acquired, prompt: Prompt, reply: Reply
) -> None:
    """Says how the turn is answered, and where that differs from what was asked."""
    choice = plan.choice
    reply.done.model = choice.model.name
    reply.done.sources.extend(prompt.sources)
    if choice.stands_in:
        reply.warn(
            "model_fallback",
            f"{choice.configured} is not available, so {choice.model.name} answered. "
            "Run `breeze models pull` to install it.",
        )
    if question.thinking and not plan.reasons:
        cause = "widgets took the token budget" if plan.widgets else "this model cannot think"
        reply.warn("thinking_unavailable", f"Thinking was left off, because {cause}.")
    if acquired.pages and not prompt.sources:
        reply.warn("evidence_dropped", "The window had no room for what was found on the web.")
    if prompt.trimmed:
        reply.warn(*HISTORY_TRIMMED)
