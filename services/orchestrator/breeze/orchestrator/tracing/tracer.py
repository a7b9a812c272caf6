"""A turn only takes notes; a thread hands its finished trace to Langfuse."""

import asyncio
import contextlib
import logging
import queue
import threading

from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tracing.traces import Trace

log = logging.getLogger(__name__)

MAX_WAITING_TRACES = 1000
CLOSE_SECONDS = 3


class Tracer:
    def __init__(self, settings: OrchestratorSettings) -> None:
        self.enabled = settings.langfuse_public_key is not None
        self._settings = settings
        self._finished: queue.SimpleQueue[Trace | None] = queue.SimpleQueue()
        # A daemon, so that a Langfuse that hangs cannot hold up the exit.
        self._thread = threading.Thread(target=self._export, name="tracing", daemon=True)
        if self.enabled:
            self._thread.start()

    def start(self, name: str, user_id: str | None, session_id: str | None, input: object) -> Trace:
        return Trace(name, user_id, session_id, input, self._submit if self.enabled else None)

    async def close(self) -> None:
        if self.enabled:
            self._finished.put(None)
            await asyncio.to_thread(self._thread.join, CLOSE_SECONDS)

    def _submit(self, trace: Trace) -> None:
        if self._finished.qsize() < MAX_WAITING_TRACES:
            self._finished.put(trace)

    def _export(self) -> None:
        from breeze.orchestrator.tracing.export import Exporter

        with contextlib.closing(Exporter(self._settings)) as exporter:
            for trace in iter(self._finished.get, None):
                try:
                    exporter.send(trace)
                except Exception:
                    log.exception("A trace could not be exported")
