"""Replays finished traces through the Langfuse SDK. Imported only when tracing is on."""

from datetime import UTC, datetime

from langfuse import Langfuse, LangfuseGeneration, LangfuseSpan, propagate_attributes
from opentelemetry import trace as otel
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.tracing.traces import Span, Trace

# Langfuse drops a longer user or session id.
MAX_ID = 200


class Exporter:
    def __init__(self, settings: OrchestratorSettings) -> None:
        # A provider of our own: no other library's spans reach Langfuse, and no exit hook waits.
        self._provider = TracerProvider(
            resource=Resource.create({"service.name": "breeze"}), shutdown_on_exit=False
        )
        self._client = Langfuse(
            public_key=settings.langfuse_public_key,
            secret_key=settings.langfuse_secret_key,
            base_url=settings.langfuse_base_url,
            tracer_provider=self._provider,
            should_export_span=lambda _: True,
            flush_interval=1,
        )
        self._tracer = self._provider.get_tracer("breeze")

    def send(self, trace: Trace) -> None:
        with propagate_attributes(
            trace_name=trace.root.name,
            user_id=(trace.user_id or "")[:MAX_ID] or None,
            session_id=(trace.session_id or "")[:MAX_ID] or None,
        ):
            self._replay(trace.root, trace.spans)

    def close(self) -> None:
        self._client.shutdown()
        self._provider.shutdown()

    def _replay(self, span: Span, children: list[Span]) -> None:
        # The SDK's own start_observation takes no start time.
        started = self._tracer.start_span(span.name, start_time=span.started)
        kind = LangfuseGeneration if span.model else LangfuseSpan
        observation = kind(otel_span=started, langfuse_client=self._client, input=span.input)
        usage = span.usage
        observation.update(
            output=span.output,
            model=span.model,
            level="ERROR" if span.error else None,
            status_message=span.error,
            usage_details=(
                {"input": usage.prompt_tokens, "output": usage.completion_tokens} if usage else None
            ),
            completion_start_time=(
                datetime.fromtimestamp(span.first_token_at / 1e9, UTC)
                if span.first_token_at
                else None
            ),
        )
        with otel.use_span(started):
            for child in children:
                self._replay(child, [])
        observation.end(end_time=span.ended)
