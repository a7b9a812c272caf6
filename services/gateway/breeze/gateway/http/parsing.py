"""Reads a request's body and query as their declared types. Services check the values."""

import codecs
import json
import re
from functools import cache
from typing import Any, TypeVar

import msgspec
from pydantic.alias_generators import to_camel
from starlette.requests import Request

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.large_json import decode_object
from breeze.common.limits import MAX_BODY_VALUES, MAX_OTHER_CHARACTERS

S = TypeVar("S", bound=msgspec.Struct)

_LONG_FIELDS = {"message", "content", "reasoning", "images", "sources", "input", "messages"}
_TYPES = {
    "str": "a string",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "array": "a list",
    "object": "an object",
}


def read_query(request: Request, kind: type[S]) -> S:
    given = {name: value.strip() for name, value in request.query_params.items()}
    return convert({name: value for name, value in given.items() if value}, kind, strict=False)


def parse(body: bytearray, kind: type[S]) -> tuple[S, dict[str, Any]]:
    """As `kind`, which ignores unknown keys, and as it is. An empty body is an empty object."""
    if _has_too_many_values(body):
        raise _too_large(f"{MAX_BODY_VALUES:,} JSON values")
    if body.startswith(codecs.BOM_UTF8):
        del body[:3]
    try:
        document = _decode(body or bytearray(b"{}"))
    except UnicodeDecodeError:
        raise InvalidInput("invalid_json", "The body is not valid JSON in UTF-8.") from None
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        where = f": {error}" if isinstance(error, json.JSONDecodeError) else ""
        raise InvalidInput("invalid_json", f"The body is not valid JSON{where}.") from None
    if not isinstance(document, dict):
        raise InvalidInput("invalid_json", "The body must be a JSON object.")
    # To JSON, 100.0 is a whole number.
    document |= {name: int(value) for name, value in document.items() if _is_whole(value)}
    given = {key: document[name] for name, key in _spellings(kind).items() if name in document}
    parsed = convert(given, kind)
    if len(body) > MAX_OTHER_CHARACTERS and _other_characters(parsed) > MAX_OTHER_CHARACTERS:
        raise _too_large(f"{MAX_OTHER_CHARACTERS:,} characters apart from text and images")
    return parsed, document


def convert(given: object, kind: type[S], *, strict: bool = True) -> S:
    try:
        return msgspec.convert(given, kind, strict=strict)
    except msgspec.ValidationError as error:
        reason, _, place = str(error).partition(" - at `$")
        path = place.strip(".`")
        if missing := re.fullmatch(r"Object missing required field `(.+)`", reason):
            sentence = f"{path}.{missing[1]} is required.".lstrip(".")
        elif expected := re.match(r"Expected `([^`]+)`([^,]*)", reason):
            kinds = (_TYPES.get(name, name) for name in expected[1].split(" | ") if name != "null")
            sentence = f"{path} must be {' or '.join(kinds)}{expected[2]}."
        else:
            sentence = f"{path} is not valid: {reason[:200]}."
        raise InvalidInput("invalid_field", sentence) from None


def _is_whole(value: object) -> bool:
    return isinstance(value, float) and value.is_integer() and abs(value) < 2**53


def _decode(body: bytearray) -> Any:
    try:
        # What is no object will be refused, and is not worth the slow way below.
        return decode_object(body) if re.match(rb"\s*\{", body) else msgspec.json.decode(body)
    except msgspec.DecodeError:
        # People type line ends into strings, and JavaScript that cuts a string inside an emoji
        # sends half a surrogate pair.
        text = json.dumps(json.loads(body.decode(), strict=False), ensure_ascii=False)
        return json.loads(re.sub("[\ud800-\udfff]", "\ufffd", text))


@cache
def _spellings(kind: type[S]) -> dict[str, str]:
    """The API has both `web_search` and `fromId`, so each key is taken in either style."""
    return {
        name: field.encode_name
        for field in msgspec.structs.fields(kind)
        for name in (field.name, to_camel(field.name), field.encode_name)
    }


def _has_too_many_values(body: bytearray) -> bool:
    """Every value but the outermost follows a comma or a bracket that is in no string."""
    if len(body) < MAX_BODY_VALUES or sum(map(body.count, b",[{")) < MAX_BODY_VALUES:
        return False
    pieces = body.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * MAX_BODY_VALUES)
    return sum(map(b"".join(pieces[::2]).count, b",[{")) >= MAX_BODY_VALUES


def _other_characters(value: object) -> int:
    if isinstance(value, msgspec.Struct):
        value = [getattr(value, name) for name in {*value.__struct_fields__} - _LONG_FIELDS]
    if isinstance(value, list):
        return sum(map(_other_characters, value))
    return len(value) if isinstance(value, str) else 0


def _too_large(limit: str) -> TooLarge:
    return TooLarge("body_too_large", f"The request is over the limit of {limit}. Send less.")
