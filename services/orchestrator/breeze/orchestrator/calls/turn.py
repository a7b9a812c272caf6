"""Every model call: made in a slot, traced and counted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from breeze.common.errors import BreezeError, error_code
from breeze.orchestrator.calls.catalog import Catalog
from breeze.orchestrator.calls.queue import Place
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.metrics import TOKENS
from breeze.orchestrator.servers.protocol import Delta, Json, Model, Outcome, Window
from breeze.orchestrator.tracing.traces import Span, Trace


@dataclass
class Turn:
    """One request under way, and its model calls."""

    question: Question
    reply: Reply
    trace: Trace
    place: Place
    catalog: Catalog

    async def take_slot(self, model: Model) -> None:
        await self.place.take_slot(model.name, lambda: self.reply.status("queued"))

    async def window(self, model: Model) -> Window:
        """Takes a slot, since this may load the model."""
        await self.take_slot(model)
        server = self.catalog.server_of(model)
        if model.name not in server.loaded:
            self.reply.status("loading")
        return await server.window(model)

    async def ask(self, name: str, model: Model, request: Json) -> Json:
        """The message of a short call without reasoning. `name` is for the trace."""
        message, outcome = await self.ask_fully(name, model, request)
        if not outcome.finish_reason:
            raise BreezeError("reply_cut", "The model stopped before it had answered.")
        return message

    async def ask_fully(self, name: str, model: Model, request: Json) -> tuple[Json, Outcome]:
        await self.take_slot(model)
        outcome, body = Outcome(), _addressed(request, model, reasons=False)
        with self._call(name, model, request["messages"][-1]["content"], outcome) as span:
            message = await self.catalog.server_of(model).complete(body, outcome)
            error = None if outcome.finish_reason else "reply_cut"
            span.end(output=message, usage=outcome.usage, error=error)
        return message, outcome

    async def stream(
        self, model: Model, request: Json, on_delta: Callable[[Delta], None], *, reasons: bool
    ) -> Outcome:
        await self.take_slot(model)
        outcome, body = Outcome(), _addressed(request, model, reasons=reasons)
        with self._call("answer", model, request["messages"][-1]["content"], outcome) as span:

            def relay(delta: Delta) -> None:
                if not span.first_token_at:
                    span.first_token()
                    self.reply.lap("model")
                on_delta(delta)

            await self.catalog.server_of(model).stream(body, outcome, relay)
            error = None if outcome.finish_reason else "reply_cut"
            span.end(output=self.reply.text, usage=outcome.usage, error=error)
        return outcome

    @contextmanager
    def _call(self, name: str, model: Model, asked: object, outcome: Outcome) -> Iterator[Span]:
        span = self.trace.span(name, input=asked, model=model.name)
        try:
            yield span
        except BaseException as error:
            span.end(output=self.reply.text, error=error_code(error))
            raise
        finally:
            if not outcome.finish_reason or model.name not in self.catalog.server_of(model).loaded:
                self.catalog.look_again()
            TOKENS.labels(model.name, "prompt").inc(outcome.usage.prompt_tokens)
            TOKENS.labels(model.name, "completion").inc(outcome.usage.completion_tokens)


def _addressed(request: Json, model: Model, *, reasons: bool) -> Json:
    effort = {} if model.hosted else {"reasoning_effort": "medium" if reasons else "none"}
    return request | {"model": model.name} | effort
