"""Makes a JSON schema safe for Ollama, which compiles it to a grammar.

A grammar that does not compile crashes the model's runner, or all of Ollama, under every user.
"""

import re
import warnings
from math import inf
from typing import Any

from breeze.common.errors import InvalidInput

# The compiler gives up at 2,000 repetitions.
MOST_REPEATS = 1999
_NAMED_SCHEMAS = ("properties", "$defs", "definitions")
_CHOICES = ("anyOf", "oneOf", "allOf")
_SCHEMAS = ("items", "prefixItems", "additionalProperties", *_CHOICES)
_RANGES = (("minLength", "maxLength"), ("minItems", "maxItems"))
_CLASSES = {"d": "0-9", "w": "A-Za-z0-9_", "s": " "}
_PIECES = re.compile(
    r"(?P<set>\[\^?\]?(?:\\.|[^\]\\])*\])|(?P<escape>\\.)|(?P<group>\((?:\?:|(?!\?)))"
    r"|(?P<repeat>[*+?]|\{\d+,?\d*\})\??|(?P<plain>[^^$({}\[\]\\])|.",
    re.DOTALL,
)


def compilable(response_format: Any) -> Any:
    try:
        wrapper = response_format["json_schema"]
        root = wrapper["schema"]
    except (KeyError, TypeError):
        return response_format
    try:
        return response_format | {"json_schema": wrapper | {"schema": _safe(root, root, {})}}
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, re.error) as error:
        reason = error if type(error) is ValueError else "a malformed part"
        message = f"This model server cannot follow the schema in response_format: it has {reason}."
        raise InvalidInput("unsupported_schema", message) from None


def _safe(schema: Any, root: Any, followed: dict[str, bool]) -> Any:
    if isinstance(schema, list):
        return [_safe(each, root, followed) for each in schema]
    if not isinstance(schema, dict):
        return schema
    safe = dict(schema)
    for key in safe.keys() & _NAMED_SCHEMAS:
        safe[key] = {name: _safe(each, root, followed) for name, each in safe[key].items()}
    for key in safe.keys() & _SCHEMAS:
        safe[key] = _safe(safe[key], root, followed)
    if any(safe.get(key) == [] for key in ("enum", "type", *_CHOICES)):
        raise ValueError("a choice among nothing")
    above, below = safe.get("exclusiveMinimum", -inf), safe.get("exclusiveMaximum", inf)
    lowest, highest = (
        max(safe.get("minimum", -inf), above + 1),
        min(safe.get("maximum", inf), below - 1),
    )
    if "integer" in safe.get("type", "") and lowest > highest:
        raise ValueError("a range with no integer in it")
    for least, most in _RANGES:
        if not 0 <= safe.get(least, 0) <= min(safe.get(most, inf), MOST_REPEATS):
            raise ValueError(f"a {least} above its {most}, or above {MOST_REPEATS}")
        if safe.get(most, 0) > MOST_REPEATS:
            del safe[most]
    if "pattern" in safe:
        safe["pattern"] = _pattern(safe["pattern"])
    if "$ref" in safe:
        _check_references(schema, root, followed)
    return safe


def _check_references(schema: Any, root: Any, followed: dict[str, bool]) -> None:
    """A reference may lead back to itself only through an object or an array.

    `followed` says of each reference that has been met whether it has been found sound.
    """
    if not isinstance(schema, dict):
        return
    if "$ref" in schema and not followed.get(reference := schema["$ref"]):
        found = re.fullmatch(r"#/(\$defs|definitions)/([^/]+)", reference)
        if not found or reference in followed:
            raise ValueError("a $ref that is circular, or not into $defs")
        followed[reference] = False
        _check_references(root[found[1]][found[2]], root, followed)
        followed[reference] = True
    for key in _CHOICES:
        for choice in schema.get(key, ()):
            _check_references(choice, root, followed)


def _pattern(pattern: str) -> str:
    """The same in the little syntax that compiles. A whole match is also a partial one."""
    if len(pattern) > 2000:
        raise ValueError("a pattern of more than 2,000 characters")
    with warnings.catch_warnings(action="ignore"):
        re.compile(pattern)
    body = re.sub(r"\A\^|(?<!\\)\$\Z", "", pattern)
    pieces = list(map(_piece, _PIECES.finditer(body)))
    if _repeats_nothing(pieces):
        raise ValueError("a pattern that repeats what may be empty")
    return f"^({''.join(pieces)})$"


def _repeats_nothing(pieces: list[str]) -> bool:
    # For each open group: whether each item may be empty, in each of its alternatives.
    groups: list[list[list[bool]]] = [[[]]]
    for piece in pieces:
        items = groups[-1][-1]
        if piece == "(":
            groups.append([[]])
        elif piece == "|":
            groups[-1].append([])
        elif piece == ")":
            empty = any(map(all, groups.pop()))
            groups[-1][-1].append(empty)
        elif piece[0] in "*+?{":
            if items[-1] and piece != "?":
                return True
            items[-1] = items[-1] or bool(re.match(r"[*?]|\{0+[,}]", piece))
        else:
            items.append(False)
    return False


def _piece(piece: re.Match[str]) -> str:
    if text := piece["set"]:
        inside = re.sub(r"\\.|[\[\]]", lambda found: _members(found[0]), text[1:-1], flags=re.S)
        return f"[{inside}]"
    if text := piece["escape"]:
        return f"[^{_members(text.lower())}]" if text[1] in "DWS" else f"[{_members(text)}]"
    if piece["group"]:
        return "("
    if (text := piece["repeat"]) and all(int(n) <= MOST_REPEATS for n in re.findall(r"\d+", text)):
        return text
    if (text := piece["plain"]) and text.isprintable():
        return text
    raise ValueError(f"a pattern with {piece[0]!r} in it")


def _members(escape: str) -> str:
    character = escape[-1]
    if character in _CLASSES:
        return _CLASSES[character]
    if character.isalnum() or not character.isascii():
        raise ValueError(f"a pattern with {escape!r} in it")
    return f"\\x{ord(character):02x}"
