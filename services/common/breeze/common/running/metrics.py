"""Prometheus metrics that every service has."""

from prometheus_client import Counter, Histogram, start_http_server

from breeze.common.settings import ServiceSettings, SettingsError, split_address

SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)

ERRORS = Counter("breeze_errors", "Refusals and failures", ["code"])
REQUEST_SECONDS = Histogram(
    "breeze_request_seconds", "Time from a request to its last byte", ["method"], buckets=SECONDS
)


def serve_metrics(settings: ServiceSettings) -> None:
    if settings.metrics_listen:
        host, port = split_address(settings.metrics_listen)
        try:
            start_http_server(port, host)
        except OSError as error:
            raise SettingsError(
                f"METRICS_LISTEN: cannot listen on {settings.metrics_listen}: {error.strerror}."
            ) from None
