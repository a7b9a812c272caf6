"""Reads a conversation into a model's cache before its next question, while nobody waits."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from breeze.common.errors import BreezeError
from breeze.orchestrator.calls.caches import Conversation
from breeze.orchestrator.calls.calls import Calls
from breeze.orchestrator.prompts.steps import next_step
from breeze.orchestrator.servers.protocol import Json, Model, Outcome

logger = logging.getLogger(__name__)

# Servers with a larger window are faster, and each step sends all that came before it again.
STEP_TOKENS = 128
STEPS_PER_WINDOW = 64
# Unasked, less than this in all is not worth a call.
LEAST_TOKENS = 48
MOST_JOBS = 16
JOBS_PER_USER = 2
# A job that has had no idle time for this long is dropped.
PATIENCE_SECONDS = 120
# Loading a model may push out another, so it waits until no other user has used one for this long.
IN_USE_SECONDS = 60
# Asking again within this time does not move a user ahead of the others.
AGAIN_SECONDS = 10
POLL_SECONDS = 0.05


class Foreseen(NamedTuple):
    """The next turn of a conversation."""

    model: Model
    # Loads the model.
    messages: Callable[[], Awaitable[list[Json]]]


@dataclass(eq=False)
class _Job:
    conversation: Conversation
    foresee: Callable[[], Awaitable[Foreseen]]
    # The user is about to ask. Otherwise a reply has just ended.
    asked: bool
    # When the user's calls, each soon after the last, began.
    since: float
    added: float = field(default_factory=time.monotonic)
    turn: Foreseen | None = None
    wanted: list[Json] = field(default_factory=list)
    begun: bool = False


class ReadAhead:
    """Its calls take no slot, so a turn that arrives waits only for the step under way."""

    def __init__(self, calls: Calls, *, enabled: bool) -> None:
        self._calls, self._enabled = calls, enabled
        self._jobs: dict[Conversation, _Job] = {}
        # For each user who keeps calling `prepare`, when that began and when they last did.
        self._asking: dict[str, tuple[float, float]] = {}
        self._news = asyncio.Event()

    def add(
        self, conversation: Conversation, foresee: Callable[[], Awaitable[Foreseen]], *, asked: bool
    ) -> None:
        if not self._enabled:
            return
        since = self._asking_since(conversation[0]) if asked else time.monotonic()
        earlier = self._jobs.pop(conversation, None)
        asked = asked or bool(earlier and earlier.asked)
        self._jobs[conversation] = _Job(conversation, foresee, asked, since)
        own = [key for key in self._jobs if key[0] == conversation[0]]
        if len(own) > JOBS_PER_USER:
            del self._jobs[own[0]]
        elif len(self._jobs) > MOST_JOBS:
            del self._jobs[min(self._jobs, key=lambda key: self._jobs[key].asked)]
        self._news.set()

    def drop(self, conversation: Conversation) -> None:
        self._jobs.pop(conversation, None)

    async def run(self) -> None:
        while await self._news.wait():
            if job := self._next_job():
                try:
                    ended = await self._advance(job)
                except Exception as error:
                    if not isinstance(error, BreezeError):
                        logger.exception("reading ahead failed")
                    ended = True
                if ended and self._jobs.get(job.conversation) is job:
                    self.drop(job.conversation)
                del job
            elif self._jobs:
                await asyncio.sleep(POLL_SECONDS)
            else:
                self._news.clear()

    def _asking_since(self, user: str) -> float:
        now = time.monotonic()
        self._asking = {u: at for u, at in self._asking.items() if now < at[1] + AGAIN_SECONDS}
        since, _ = self._asking.get(user, (now, now))
        self._asking[user] = since, now
        return since

    def _next_job(self) -> _Job | None:
        """Whoever began to type last comes first."""
        now = time.monotonic()
        self._jobs = {k: job for k, job in self._jobs.items() if now < job.added + PATIENCE_SECONDS}
        if self._calls.queue.places.held:
            return None
        due = (job for job in self._jobs.values() if job.asked or now > job.added + POLL_SECONDS)
        able = (job for job in due if not self._would_evict(job))
        return max(able, key=lambda job: (job.asked, job.since), default=None)

    def _would_evict(self, job: _Job) -> bool:
        loaded, user = self._calls.catalog.server.loaded, job.conversation[0]
        if job.turn is None or job.turn.model.name in loaded:
            return False
        return self._calls.caches.used_by_others(user, loaded, IN_USE_SECONDS)

    async def _advance(self, job: _Job) -> bool:
        """Does one piece of a job, and says whether that ends it."""
        if job.turn is None:
            job.turn = await job.foresee()
            return not job.turn.model.cached_prompts
        model, caches = job.turn.model, self._calls.caches
        if model.name not in self._calls.catalog.server_of(model).loaded:
            caches.forget(model)
        # Where another prompt has taken the cache, taking it back would only move the wait.
        if not (job.asked or caches.held(model, job.conversation)):
            return True
        if not job.wanted:
            job.wanted = await job.turn.messages()
            return False
        if job.asked and model.cached_prompts == 1:
            # An older job would push out what this one reads.
            self._jobs = {key: each for key, each in self._jobs.items() if each.added >= job.added}
        return await self._step(job, model)

    async def _step(self, job: _Job, model: Model) -> bool:
        caches, server = self._calls.caches, self._calls.catalog.server_of(model)
        window, held = server.likely_window(model), caches.held(model, job.conversation)
        size = max(STEP_TOKENS, window.tokens // STEPS_PER_WINDOW)
        step, tokens = next_step(job.wanted, held, size, window.counter)
        if job.asked or job.begun or tokens >= LEAST_TOKENS:
            job.begun = True
            caches.note(model, job.conversation, step)
            request = {"model": model.name, "messages": step, "max_tokens": 1}
            await server.complete(request | {"reasoning_effort": "none"}, Outcome())
        return step == job.wanted
