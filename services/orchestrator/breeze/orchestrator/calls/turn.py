"""Every model call: made in a slot, traced and counted."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from breeze.common.errors import BreezeError, error_code
from breeze.orchestrator.calls.caches import Caches
from breeze.orchestrator.calls.catalog import Catalog
from breeze.orchestrator.calls.queue import Place
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.metrics import TOKENS
from breeze.orchestrator.servers.counting import prompt_tokens
from breeze.orchestrator.servers.protocol import Delta, Json, Model, Outcome, Window
from breeze.orchestrator.tracing.traces import Span, Trace
from breeze.orchestrator.usage.meter import Meter

# Between batches, others get their turn.
EMBED_BATCH = 32


@dataclass
class Turn:
    """One request under way, and its model calls."""

    question: Question
    reply: Reply
    trace: Trace
    place: Place
    catalog: Catalog
    caches: Caches
    meter: Meter

    async def take_slot(self, model: Model) -> None:
        await self.place.take_slot(model.name, lambda: self.reply.status("queued"))

    async def window(self, model: Model) -> Window:
        server = self.catalog.server_of(model)
        if model.name not in server.loaded:
            await self.take_slot(model)
            self.reply.status("loading")
            self.caches.forget(model)
        return await server.window(model)

    async def ask(self, name: str, model: Model, request: Json) -> Json:
        """The message of a short call without reasoning. `name` is for the trace."""
        message, outcome = await self.ask_fully(name, model, request)
        if not outcome.finish_reason:
            raise BreezeError("reply_cut", "The model stopped before it had answered.")
        return message

    async def ask_fully(self, name: str, model: Model, request: Json) -> tuple[Json, Outcome]:
        if model.name not in self.catalog.server_of(model).loaded:
            await self.window(model)
        await self.take_slot(model)
        outcome, body = Outcome(), {"reasoning_effort": "none"} | request | {"model": model.name}
        with self._call(name, model, body, outcome) as span:
            span.output = message = await self.catalog.server_of(model).complete(body, outcome)
        return message, outcome

    async def stream(self, model: Model, request: Json, on_delta: Callable[[Delta], None]) -> str:
        """The call that writes the reply. Returns its finish reason: empty if it was cut."""
        await self.take_slot(model)
        outcome, body, reply = Outcome(), request | {"model": model.name}, self.reply
        reply.done.model = model.name

        def relay(delta: Delta) -> None:
            if not span.first_token_at:
                span.first_token()
                reply.lap("model")
            on_delta(delta)

        try:
            with self._call("answer", model, body, outcome) as span:
                try:
                    await self.catalog.server_of(model).stream(body, outcome, relay)
                finally:
                    span.output = reply.text
        finally:
            reply.done.usage.CopyFrom(outcome.usage)
        # A thinking model's template marks the last question, so its reply is read again.
        if "thinking" not in model.capabilities:
            written = {"role": "assistant", "content": reply.text}
            self.caches.note(model, self.question.conversation, [*body["messages"], written])
        return outcome.finish_reason or ""

    async def embed(
        self, model: Model, texts: Sequence[str], dimensions: int = 0
    ) -> list[list[float]]:
        """Adds what it uses to the reply's usage."""
        vectors: list[list[float]] = []
        for start in range(0, len(texts), EMBED_BATCH):
            batch, outcome = list(texts[start : start + EMBED_BATCH]), Outcome()
            await self.take_slot(model)
            span = self.trace.span("embed", input=batch, model=model.name)
            try:
                vectors += await self.catalog.server.embed(model, batch, dimensions, outcome)
            finally:
                self.place.free_slot()
                self._count(model, outcome)
            span.end(usage=outcome.usage)
            self.reply.done.usage.prompt_tokens += outcome.usage.prompt_tokens
            self.reply.done.usage.total_tokens += outcome.usage.prompt_tokens
        return vectors

    @contextmanager
    def _call(self, name: str, model: Model, body: Json, outcome: Outcome) -> Iterator[Span]:
        span = self.trace.span(name, input=body["messages"][-1].get("content"), model=model.name)
        server, failure = self.catalog.server_of(model), None
        self.caches.note(model, self.question.conversation, body["messages"])
        try:
            yield span
        except BaseException as error:
            failure = error_code(error)
            raise
        finally:
            usage = outcome.usage
            # A server counts only at the end, which a call that is stopped or cut does not reach.
            if not usage.total_tokens and (outcome.chunks or failure in (None, "cancelled")):
                usage.prompt_tokens = prompt_tokens(body, server.likely_window(model))
                usage.completion_tokens = outcome.chunks
                usage.total_tokens = usage.prompt_tokens + usage.completion_tokens
            failure = failure or (None if outcome.finish_reason else "reply_cut")
            span.end(output=span.output, usage=usage, error=failure)
            self._count(model, outcome)
            if failure not in (None, "cancelled"):
                self.caches.forget(model)
            if failure not in (None, "cancelled") or model.name not in server.loaded:
                self.catalog.look_again()

    def _count(self, model: Model, outcome: Outcome) -> None:
        self.meter.record(self.question.user_id, model.name, outcome.usage)
        TOKENS.labels(model.name, "prompt").inc(outcome.usage.prompt_tokens)
        TOKENS.labels(model.name, "completion").inc(outcome.usage.completion_tokens)
