"""Asks a model for a conversation's title."""

from collections.abc import Sequence
from dataclasses import dataclass

from breeze.common.errors import BreezeError, Unavailable, error_code
from breeze.common.roles import Role
from breeze.orchestrator.calls.models import Models
from breeze.orchestrator.calls.plan import Model, no_model
from breeze.orchestrator.calls.queue import Admission
from breeze.orchestrator.chat.question import Message
from breeze.orchestrator.filters.title import TITLE_REQUEST, TITLE_TOKENS, clean_title, opening
from breeze.orchestrator.prompts.building import fit_prompt, system_prompt
from breeze.orchestrator.tracing.traces import Trace, Tracer


@dataclass
class Titler:
    models: Models
    admission: Admission
    tracer: Tracer

    async def title(self, history: Sequence[Message], user_id: str, session_id: str) -> str:
        choices = self.models.catalog.choices
        if Role.SUMMARIZE not in choices:
            raise no_model()
        model = choices[Role.SUMMARIZE].model
        excerpt = opening(history)
        # On the chat model, any prompt but the conversation's own would void its cache.
        shown = history if model == choices[Role.DEFAULT].model else excerpt
        ticket = self.admission.reserve(user_id)
        trace = self.tracer.start(
            "title", user_id=user_id, session_id=session_id, input=[m.content for m in excerpt]
        )
        try:
            self.admission.join(ticket, model.name, title=True)
            await ticket.started.wait()
            title = clean_title(await self._ask(model, shown, trace), excerpt)
        except BaseException as error:
            trace.end(error=error_code(error))
            raise
        finally:
            self.admission.leave(ticket)
        trace.end(output=title)
        return title

    async def _ask(self, model: Model, history: Sequence[Message], trace: Trace) -> str:
        budget, asked = await self.models.budget(model), Message("user", TITLE_REQUEST)
        prompt = await fit_prompt(system_prompt(), history, asked, budget)
        if not any(message.role == "user" for message in prompt.history):
            prompt = await fit_prompt(system_prompt(), opening(history), asked, budget)
        request = {"messages": prompt.messages(), "temperature": 0}
        try:
            answer = await self.models.ask(model, request, TITLE_TOKENS, trace, "summarize")
        except Unavailable:
            raise
        except BreezeError:
            # No other replica is needed: the user's first words make a title.
            return ""
        return str(answer.get("content") or "")
