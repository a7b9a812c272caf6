"""Describes the declared routes in OpenAPI."""

import inspect
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

import msgspec
from pydantic.alias_generators import to_camel

from breeze.gateway.http.callers import USER_ID, Access, Header
from breeze.gateway.http.operations import Answer, Operation
from breeze.gateway.http.responses import OpenAiRefusal, Refusal, is_openai

Schema = dict[str, Any]

_TEXT = {"type": "string"}
_RETRY_AFTER = Header("Retry-After", "Seconds to wait.")
_REFUSALS = {
    401: "The key, or the email and password, is missing or wrong.",
    403: "The caller may not do this.",
    404: "It does not exist, or is another user's.",
    408: "The body arrived too slowly.",
    409: "The email or the Idempotency-Key is taken, or a turn is running in the conversation.",
    413: "Past a size limit.",
    422: "Bad input.",
    429: "Past a rate limit or the quota.",
    503: "No service can take the request now.",
}


def description(operations: Sequence[Operation]) -> Schema:
    schemas: Schema = {}
    paths: dict[str, Schema] = {}
    for operation in operations:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _entry(operation, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Breeze Chat API", "version": version("breeze-chat")},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "apiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
                "bearer": {"type": "http", "scheme": "bearer"},
            },
        },
    }


def _entry(operation: Operation, schemas: Schema) -> Schema:
    entry: Schema = {
        "operationId": to_camel(operation.handler.__name__),
        "summary": inspect.getdoc(operation.handler),
        "security": [] if operation.access is Access.OPEN else [{"apiKey": []}, {"bearer": []}],
        "parameters": list(_parameters(operation, schemas)),
    }
    if body := operation.types.get("body"):
        required = not (operation.optional_body or operation.method == "PATCH")
        entry["requestBody"] = {"required": required, **_content(schemas, Answer(body))}
    elif operation.upload:
        entry["requestBody"] = {"required": True, **_content({}, Answer(bytes, operation.upload))}
    if (returned := operation.types["return"]) is type(None):
        responses = {"204": {"description": "Done."}}
    else:
        content = _content(schemas, *getattr(returned, "__metadata__", [Answer(returned)]))
        responses = {str(operation.status): {"description": "Done.", **content}}
    openai = is_openai(operation.path)
    for status in sorted(_refusals(operation)):
        headers = [_RETRY_AFTER] if status in (429, 503) else []
        content = _content(schemas, Answer(OpenAiRefusal if openai else Refusal, headers=headers))
        sent = 400 if openai and status == 422 else status
        responses[str(sent)] = {"description": _REFUSALS[status], **content}
    if operation.also:
        responses[str(operation.also)] = responses[str(operation.status)]
    return entry | {"responses": responses}


def _refusals(operation: Operation) -> Iterator[int]:
    yield from operation.refusals
    if operation.access is not Access.OPEN:
        yield from (401, 403, 422, 503)
    if operation.access.needs_user or "{" in operation.path:
        yield 404
    if operation.upload or "body" in operation.types:
        yield from (408, 413)
    if operation.rate:
        yield 429


def _parameters(operation: Operation, schemas: Schema) -> Iterator[Schema]:
    for name in re.findall(r"{(\w+)", operation.path):
        yield {"name": name, "in": "path", "required": True, "schema": _TEXT}
    user = [] if operation.access is Access.OPEN else [USER_ID]
    for header in (*user, *operation.headers):
        required = header is USER_ID and operation.access.needs_user
        yield {"name": header.name, "in": "header", "required": required, **_header(header)}
    if query := operation.types.get("query"):
        for field in msgspec.structs.fields(query):
            where = {"name": field.encode_name, "in": "query", "required": field.required}
            yield where | {"schema": _schema(field.type, schemas)}


def _header(header: Header) -> Schema:
    return {"description": header.description, "schema": _TEXT}


def _content(schemas: Schema, *answers: Answer) -> Schema:
    content = {
        each.media_type: {} if each.kind is bytes else {"schema": _schema(each.kind, schemas)}
        for each in answers
    }
    headers = {header.name: _header(header) for each in answers for header in each.headers}
    return {"content": content} | ({"headers": headers} if headers else {})


def _schema(kind: Any, schemas: Schema) -> Schema:
    """Adds the schemas that it refers to."""
    (schema,), named = msgspec.json.schema_components(
        [kind], ref_template="#/components/schemas/{name}"
    )
    for name, found in named.items():
        if schemas.setdefault(name, found) != found:
            raise TypeError(f"Two types of the API are called {name}.")
    return schema
