"""The widget grammar, written out for a model from its JSON Schema."""

import json
from functools import cache
from typing import Any

from breeze.common.widgets import LANGUAGE, Chart, Point, widget_schema

Schema = dict[str, Any]


def _resolved(schema: Schema) -> Schema:
    if "$ref" not in schema:
        return schema
    definition: Schema = widget_schema()["$defs"][schema["$ref"].rpartition("/")[2]]
    return definition


def _notation(schema: Schema) -> str:
    schema = _resolved(schema)
    match schema:
        case {"const": word}:
            return json.dumps(word)
        case {"enum": words}:
            return "|".join(map(json.dumps, words))
        case {"discriminator": _}:
            return "widget"
        case {"anyOf": choices}:
            return "|".join(map(_notation, choices))
        case {"items": item, "minItems": least, "maxItems": most}:
            return f"[{least} to {most} of {_notation(item)}]"
        case {"items": item}:
            return f"[{_notation(item)}]"
        case {"properties": fields, "required": required}:
            keys = (_key(name, field, name in required) for name, field in fields.items())
            return "{" + ", ".join(keys) + "}"
        case {"additionalProperties": value}:
            return f"{{<key>: {_notation(value)}}}"
        case {"maxLength": most}:
            return f"up to {most} characters"
    return str(schema["type"])


def _key(name: str, schema: Schema, required: bool) -> str:
    key, notation = name if required else f"{name}?", _notation(schema)
    return key if notation == "string" else f"{key}: {notation}"


@cache
def widget_prompt() -> str:
    example = Chart(
        type="chart",
        variant="bar",
        title="Moons",
        data=[Point(name="Earth", value=1), Point(name="Mars", value=2)],
    )
    widgets = map(_resolved, widget_schema()["oneOf"])
    return "\n".join(
        [
            f"Show data as a widget: one JSON object in a {LANGUAGE} block, like this:",
            f"```{LANGUAGE}\n{json.dumps(example.plain())}\n```",
            "The widgets (? marks an optional key; a key with no type takes a string):",
            *(f"- {_notation(w)} {w.get('description', '')}".rstrip() for w in widgets),
            "Write strict JSON, with real figures only. Put a short explanation outside the block.",
        ]
    )
