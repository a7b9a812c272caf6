"""Every error that a caller may be shown, and how it crosses gRPC."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import grpc

CODE_TRAILER = "x-error-code"
RETRY_TRAILER = "retry-after"
HINT_TRAILER = "x-error-hint-bin"


class BreezeError(Exception):
    """`code` is a stable name, `message` is for the person chatting, and `hint` for an operator."""

    status: ClassVar[grpc.StatusCode] = grpc.StatusCode.INTERNAL
    # A worker passes it on. It goes by this mark, since importing gRPC would slow its start.
    for_callers = True

    def __init__(
        self, code: str, message: str, *, hint: str = "", retry_after: int | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.retry_after = retry_after

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, self.message), vars(self)


class InvalidInput(BreezeError):
    status = grpc.StatusCode.INVALID_ARGUMENT


class TooLarge(BreezeError):
    status = grpc.StatusCode.OUT_OF_RANGE


class Unsupported(BreezeError):
    status = grpc.StatusCode.FAILED_PRECONDITION


class Unauthenticated(BreezeError):
    status = grpc.StatusCode.UNAUTHENTICATED


class Forbidden(BreezeError):
    status = grpc.StatusCode.PERMISSION_DENIED


class NotFound(BreezeError):
    status = grpc.StatusCode.NOT_FOUND


class AlreadyExists(BreezeError):
    status = grpc.StatusCode.ALREADY_EXISTS


class Conflict(BreezeError):
    status = grpc.StatusCode.ABORTED


class RateLimited(BreezeError):
    status = grpc.StatusCode.RESOURCE_EXHAUSTED


class Unavailable(BreezeError):
    status = grpc.StatusCode.UNAVAILABLE


def unexpected() -> BreezeError:
    """Stands for an exception whose own text is not for callers."""
    return BreezeError(
        "internal", "Something went wrong on the server.", hint="Its log has the details."
    )


def interrupted() -> BreezeError:
    return Unavailable("interrupted", "The server stopped during the reply. Try again.")


def stopped_without_text() -> BreezeError:
    """Frontends keep whatever ends in `done`, so an empty reply never does."""
    return BreezeError("stopped", "The reply was stopped before it had any text.")


def handled(error: BreezeError) -> BreezeError:
    """Drops the traceback, whose frames hold the request, and often the error, in a cycle."""
    return error.with_traceback(None)


def error_code(error: BaseException) -> str:
    if isinstance(error, BreezeError):
        return error.code
    return "internal" if isinstance(error, Exception) else "cancelled"


def trailers(error: BreezeError) -> tuple[tuple[str, str | bytes], ...]:
    retry = () if error.retry_after is None else ((RETRY_TRAILER, str(error.retry_after)),)
    hint = ((HINT_TRAILER, error.hint.encode()),) if error.hint else ()
    return ((CODE_TRAILER, error.code), *retry, *hint)


def not_answering(service: str) -> BreezeError:
    return Unavailable(
        f"{service}_unavailable", f"The {service} is not answering. Try again in a moment."
    )


def from_status(
    status: int, code: str, message: str, hint: str = "", retry_after: int = 0
) -> BreezeError:
    kinds = {kind.status.value[0]: kind for kind in BreezeError.__subclasses__()}
    return kinds.get(status, BreezeError)(code, message, hint=hint, retry_after=retry_after or None)


def from_rpc(error: grpc.RpcError, service: str) -> BreezeError:
    """The error that `service` raised. gRPC's own texts hold addresses, so they are replaced."""
    pairs: Any = error.trailing_metadata() or ()
    sent = dict(iter(pairs))
    if CODE_TRAILER not in sent:
        if error.code() is grpc.StatusCode.RESOURCE_EXHAUSTED:
            return TooLarge("too_large", f"The data is too large for the {service}. Send less.")
        return not_answering(service)
    if sent[CODE_TRAILER] == "invalid_api_key":
        # The caller's key was good, or the call would not have been made.
        return Unavailable(
            f"{service}_unavailable",
            f"The {service} refused this server's key.",
            hint="Give every service the same API_KEY.",
        )
    hint, retry_after = sent.get(HINT_TRAILER, b"").decode(), int(sent.get(RETRY_TRAILER, 0))
    status, message = error.code().value[0], error.details() or ""
    return from_status(status, sent[CODE_TRAILER], message, hint, retry_after)


@contextmanager
def calling(service: str) -> Iterator[None]:
    """Converts the failure of a gRPC call to `service`."""
    try:
        yield
    except grpc.RpcError as error:
        raise from_rpc(error, service) from None
