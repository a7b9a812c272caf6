"""JSON answers and refusals, with the one table from gRPC status to HTTP status."""

from collections.abc import Awaitable, Mapping
from typing import Any

import grpc
import msgspec
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from breeze.common.errors import BreezeError
from breeze.common.running.metrics import ERRORS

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
# What is written at once is copied, and stays in memory until the client has read it.
SLICE_BYTES = 256 * 1024

# These have no gRPC status.
_STATUS_OF_CODE = {"method_not_allowed": 405, "request_timeout": 408}
_OPENAI_CODES = {"unknown_model": "model_not_found", "context_overflow": "context_length_exceeded"}
_OPENAI_STATUS = {"model_not_found": 404, "context_length_exceeded": 400}
_OPENAI_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Refusal(msgspec.Struct, omit_defaults=True):
    """`error` is for the person chatting, `code` is a stable name, and `hint` for an operator."""

    error: str
    code: str
    hint: str = ""


class OpenAiError(msgspec.Struct, omit_defaults=True):
    message: str
    type: str
    param: None
    code: str
    hint: str = ""


class OpenAiRefusal(msgspec.Struct):
    error: OpenAiError


async def send_sliced(send: Send, data: bytes | memoryview) -> None:
    for start in range(0, len(data), SLICE_BYTES):
        piece = data[start : start + SLICE_BYTES]
        await send({"type": "http.response.body", "body": piece, "more_body": True})


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        status, headers = self.status_code, self.raw_headers
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send_sliced(send, self.body)
        await send({"type": "http.response.body", "body": b""})


class Later(Response):
    """JSON that takes long to come. The request's body is freed once its handler has returned."""

    def __init__(self, content: Awaitable[object]) -> None:
        self._content = content

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await Json(await self._content)(scope, receive, send)


def is_openai(path: str) -> bool:
    return f"{path}/".startswith("/v1/")


def openai_refusal(error: BreezeError) -> tuple[OpenAiRefusal, int]:
    code = _OPENAI_CODES.get(error.code, error.code)
    status = _OPENAI_STATUS.get(code) or _status(error)
    kind = _OPENAI_TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    body = OpenAiRefusal(OpenAiError(error.message, kind, None, code, error.hint))
    return body, 400 if status == 422 else status


def refusal(error: BreezeError, path: str, headers: Mapping[str, str] | None = None) -> Json:
    ERRORS.labels(error.code).inc()
    own = Refusal(error.message, error.code, error.hint), _status(error)
    body, status = openai_refusal(error) if is_openai(path) else own
    response = Json(body, status, headers)
    if status in (429, 503):
        response.headers["Retry-After"] = str(error.retry_after or DEFAULT_RETRY_SECONDS)
    if status == 408:
        response.headers["Connection"] = "close"
    return response


def _status(error: BreezeError) -> int:
    return _STATUS_OF_CODE.get(error.code) or HTTP_STATUS[error.status]
