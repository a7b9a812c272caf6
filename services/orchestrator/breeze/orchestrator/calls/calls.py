"""Lets a request in, and makes it a `Turn`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from breeze.common.errors import Unavailable
from breeze.orchestrator.calls.caches import Caches
from breeze.orchestrator.calls.catalog import Catalog
from breeze.orchestrator.calls.queue import Place, Queue
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.servers.protocol import Model
from breeze.orchestrator.tracing.tracer import Tracer
from breeze.orchestrator.usage.meter import Meter
from breeze.v1.chat_pb2 import Usage


@dataclass
class Calls:
    catalog: Catalog
    queue: Queue
    meter: Meter
    tracer: Tracer
    caches: Caches = field(default_factory=Caches)

    async def enter(self, user: str, *, title: bool = False) -> Place:
        """Refuses a user who is disabled, past the quota or past a share of the queue."""
        await self.meter.check(user)
        return self.queue.enter(user, title=title)

    async def embed(
        self, model: Model, texts: Sequence[str], user: str, dimensions: int = 0
    ) -> tuple[list[list[float]], Usage]:
        place = await self.enter(user)
        with self.turn("embed", Question("", user_id=user), place, Reply()) as turn:
            return await turn.embed(model, texts, dimensions), turn.reply.done.usage

    async def embed_passages(self, texts: Sequence[str], user: str) -> list[list[float]]:
        if (model := self.catalog.embedder) is None:
            raise Unavailable("no_model", "The model that MODEL_EMBED names is not installed.")
        return (await self.embed(model, texts, user))[0]

    @contextmanager
    def turn(
        self, name: str, question: Question, place: Place, reply: Reply, traced: object = None
    ) -> Iterator[Turn]:
        """`name` and `traced` are for the trace. Leaving gives back the place."""
        user, session = question.user_id, question.session_id
        with place, self.tracer.start(name, user, session, traced or question.text) as trace:
            try:
                yield Turn(question, reply, trace, place, self.catalog, self.caches, self.meter)
            finally:
                trace.output = trace.output or reply.text
