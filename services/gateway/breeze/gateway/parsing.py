"""Parses a JSON body into a proto message. Only types are checked: the rest is for services."""

import itertools
import json
import json.scanner
from collections.abc import Callable, Sequence
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.limits import MAX_BODY_VALUES, MAX_HISTORY_MESSAGES, MAX_OTHER_CHARACTERS
from breeze.common.parts import TEXT_FIELDS, Tails
from breeze.common.text import SLICE_CHARACTERS, Text, slices

# json's C scanner reads so many values in a few milliseconds.
QUICK_VALUES = 50_000

_LONG_FIELDS = ("message", *TEXT_FIELDS)
_TYPES: dict[int, tuple[type, str]] = {
    FieldDescriptor.TYPE_STRING: (str, "a string"),
    FieldDescriptor.TYPE_BOOL: (bool, "true or false"),
    FieldDescriptor.TYPE_MESSAGE: (dict, "an object"),
}


def _patient_decoder() -> Any:
    """json's Python scanner, which lets other threads run between values and can count them."""
    values = itertools.count(2)

    def counted(scan: Callable[[str, int], Any]) -> Callable[[str, int], Any]:
        def scan_value(text: str, index: int) -> Any:
            if next(values) > MAX_BODY_VALUES:
                raise TooLarge(
                    "body_too_large",
                    f"The request is over the limit of {MAX_BODY_VALUES:,} JSON values. Send less.",
                )
            return scan(text, index)

        return scan_value

    decoder: Any = json.JSONDecoder(strict=False)
    array, mapping = decoder.parse_array, decoder.parse_object
    decoder.parse_array = lambda at, scan: array(at, counted(scan))
    decoder.parse_object = lambda at, strict, scan, *rest: mapping(at, strict, counted(scan), *rest)
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder


def parse_into(body: bytes, message: Message, fields: Sequence[str]) -> Tails:
    """Sets `fields` of `message`, by proto name or in camelCase. `a.b` is the key `b`, in `a`.

    Other keys and nulls are ignored, and an empty body is an empty object.
    """
    # Every value but the outermost follows one of these.
    few = len(body) < QUICK_VALUES or sum(map(body.count, b",[{")) < QUICK_VALUES
    decoder = json.JSONDecoder(strict=False) if few else _patient_decoder()
    try:
        document = decoder.decode(body.decode("utf-8-sig") or "{}")
    except UnicodeDecodeError:
        raise InvalidInput("invalid_json", "The body is not valid JSON in UTF-8.") from None
    except (ValueError, RecursionError) as error:
        where = f": {error}" if isinstance(error, json.JSONDecodeError) else ""
        raise InvalidInput("invalid_json", f"The body is not valid JSON{where}.") from None
    if not isinstance(document, dict):
        raise InvalidInput("invalid_json", "The body must be a JSON object.")
    filler = _Filler()
    for path in fields:
        parent, _, name = path.rpartition(".")
        target = getattr(message, parent) if parent else message
        filler.set(target, target.DESCRIPTOR.fields_by_name[name], document)
    return filler.tails


def parse_apart(body: bytes, message: Message, fields: Sequence[str]) -> tuple[Message, Tails]:
    """`parse_into`, as a job for a child process."""
    return message, parse_into(body, message, fields)


class _Filler:
    def __init__(self) -> None:
        self.tails = Tails()
        self._other_characters = 0

    def set(
        self, message: Any, field: Any, document: dict[str, Any], at: tuple[str, int] | None = None
    ) -> None:
        """`at` is the list and the place in it, if `message` is an item of one."""
        key = field.name if field.name in document else field.json_name
        if (value := document.get(key)) is None:
            return
        if not field.is_repeated:
            path = f"{at[0]}[{at[1]}].{key}" if at else key
            setattr(message, field.name, self._value(field, value, path, at or (field.name, 0)))
            return
        if not isinstance(value, list):
            raise InvalidInput("invalid_field", f"{key} must be a list.")
        items = getattr(message, field.name)
        # One item past the longest allowed list is enough for the service to refuse it.
        for index, given in enumerate(value[: MAX_HISTORY_MESSAGES + 1]):
            item = self._value(field, given, f"{key}[{index}]", (field.name, index))
            if field.message_type is None:
                items.append(item)
                continue
            added = items.add()
            for inner in field.message_type.fields:
                self.set(added, inner, item, (field.name, index))

    def _value(self, field: Any, value: Any, path: str, at: tuple[str, int]) -> Any:
        kind, described = _TYPES[field.type]
        if not isinstance(value, kind):
            raise InvalidInput("invalid_field", f"{path} must be {described}.")
        if not isinstance(value, str):
            return value
        if field.name in _LONG_FIELDS:
            long = len(value) > SLICE_CHARACTERS
            text = Text(*map(_mended, slices(value))) if long else _mended(value)
            return self.tails.cut(at[0], text, at[1])
        self._other_characters += len(value)
        if self._other_characters > MAX_OTHER_CHARACTERS:
            raise TooLarge(
                "body_too_large",
                f"{path} is too long: apart from text and images, a request holds at most "
                f"{MAX_OTHER_CHARACTERS:,} characters.",
            )
        return _mended(value)


def _mended(text: str) -> str:
    """JavaScript that cuts a string inside an emoji sends half a surrogate pair."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
