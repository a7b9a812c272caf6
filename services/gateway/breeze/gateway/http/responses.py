"""JSON answers, and the one table from gRPC status to HTTP status."""

from collections.abc import Mapping
from typing import Any

import grpc
import msgspec
from starlette.responses import Response

from breeze.common.errors import BreezeError
from breeze.common.metrics import ERRORS

HTTP_STATUS = {
    grpc.StatusCode.UNAUTHENTICATED: 401,
    grpc.StatusCode.PERMISSION_DENIED: 403,
    grpc.StatusCode.NOT_FOUND: 404,
    grpc.StatusCode.ALREADY_EXISTS: 409,
    grpc.StatusCode.ABORTED: 409,
    grpc.StatusCode.OUT_OF_RANGE: 413,
    grpc.StatusCode.INVALID_ARGUMENT: 422,
    grpc.StatusCode.FAILED_PRECONDITION: 422,
    grpc.StatusCode.RESOURCE_EXHAUSTED: 429,
    grpc.StatusCode.INTERNAL: 500,
    grpc.StatusCode.UNAVAILABLE: 503,
}
DEFAULT_RETRY_SECONDS = 2


class Refusal(msgspec.Struct, omit_defaults=True):
    """`error` is for the person chatting, `code` is a stable name, and `hint` for an operator."""

    error: str
    code: str
    hint: str = ""


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


def refusal(
    error: BreezeError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Json:
    ERRORS.labels(error.code).inc()
    status = status or HTTP_STATUS[error.status]
    response = Json(Refusal(error.message, error.code, error.hint), status, headers)
    if status in (429, 503):
        response.headers["Retry-After"] = str(error.retry_after or DEFAULT_RETRY_SECONDS)
    return response
