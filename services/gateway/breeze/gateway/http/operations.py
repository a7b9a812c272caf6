"""Declares a route once. Its checks and its OpenAPI entry follow from that.

A handler takes a `Call`, and may take a `body` and a `query`, each typed as a msgspec Struct, and a
`document`, which is the body with all its keys. It returns what is sent as JSON, None for 204, or
`Annotated[Response, Answer(...)]`. Its name is the operation's id, and its docstring the summary.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_type_hints

from msgspec import Meta
from starlette.requests import Request

from breeze.gateway.backends import Backends
from breeze.gateway.budget import Held
from breeze.gateway.http.bodies import Body
from breeze.gateway.http.callers import Access, Caller, Header

Handler = Callable[..., Awaitable[Any]]
H = TypeVar("H", bound=Handler)


def doc(description: str, **schema: object) -> Meta:
    """Describes a field, with any rules that the service behind the route checks."""
    return Meta(description=description, extra_json_schema=schema)


Time = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]


@dataclass(frozen=True)
class Answer:
    """What a handler's own response holds. In a stream of lines, `kind` is one line."""

    kind: Any
    media_type: str = "application/json"
    headers: Sequence[Header] = ()


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    access: Access
    handler: Handler
    _: KW_ONLY
    status: int = 200
    # A second status with the same answer.
    also: int | None = None
    # The rate limit that a request spends.
    rate: str = ""
    headers: Sequence[Header] = ()
    # Statuses other than those that follow from the rest.
    refusals: Sequence[int] = ()
    # The handler goes on when its caller hangs up, as it does for every PATCH and DELETE.
    finishes: bool = False
    # No body means the same as an empty object, and that is a useful request.
    optional_body: bool = False
    # The media type of a body that the handler reads itself, with `Call.chunks`.
    upload: str = ""
    # The parameter that ends the path may hold slashes.
    slashes: bool = False

    @property
    def pattern(self) -> str:
        return self.path.removesuffix("}") + ":path}" if self.slashes else self.path

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.handler, include_extras=True)


class Routes(list[Operation]):
    def add(self, route: str, access: Access, **options: Any) -> Callable[[H], H]:
        """`route` is a method and a path. `options` are those of `Operation`."""

        def declare(handler: H) -> H:
            method, path = route.split()
            self.append(Operation(method, path, access, handler, **options))
            return handler

        return declare


@dataclass(frozen=True)
class Call:
    request: Request
    body: Body
    held: Held
    caller: Caller
    to: Backends
    api: Sequence[Operation]

    @property
    def user_id(self) -> str:
        return self.caller.user_id

    @property
    def path(self) -> dict[str, str]:
        return self.request.path_params

    def chunks(self, limit: int) -> AsyncIterator[bytes]:
        return self.body.chunks(limit)

    def header(self, header: Header) -> str:
        return header.read(self.request.headers)
