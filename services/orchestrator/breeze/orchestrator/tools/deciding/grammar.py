"""The part of a tool's JSON Schema that is safe to give to a model server.

A `pattern`, a large `maxLength` or a `$ref` can crash Ollama's runner. So
only the shape is kept, and the arguments are checked against the whole schema afterwards.
"""

import re

from breeze.orchestrator.prompts.markers import inert
from breeze.orchestrator.servers.protocol import Json

MAX_DEPTH = 4
MAX_CHOICES = 40
MAX_FIELDS = 150
MAX_DESCRIPTION = 150

_SCALARS = ("string", "integer", "number", "boolean", "null")
_LITERAL = re.compile(r"[\w .,:/+@$%()-]{1,80}")


def closed(properties: Json, required: list[str] | None = None) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties) if required is None else required,
        "additionalProperties": False,
    }


def shape_of(schema: Json) -> Json:
    shape = _Shaper(schema).shape(schema, 0)
    return shape if shape.get("type") == "object" else {"type": "object"}


def in_words(shape: Json) -> str:
    """A model that is shown a schema may copy it into a value: `{"item": "{type: bolt}"}`."""
    if "enum" in shape:
        said = " or ".join(f'"{choice}"' for choice in shape["enum"])
    elif "anyOf" in shape:
        said = " or ".join(map(in_words, shape["anyOf"]))
    elif "properties" in shape:
        fields = (
            f"{name} ({'optional ' * (name not in shape['required'])}{in_words(each)})"
            for name, each in shape["properties"].items()
        )
        said = ", ".join(fields) or "none"
    elif "items" in shape:
        said = f"list of {in_words(shape['items'])}"
    else:
        said = shape.get("type", "any value")
    return f"{said}: {shape['description']}" if "description" in shape else said


class _Shaper:
    def __init__(self, root: Json) -> None:
        self._root = root
        # References that lead to each other would multiply.
        self._room = MAX_FIELDS

    def shape(self, schema: object, depth: int) -> Json:
        self._room -= 1
        if not isinstance(schema, dict) or self._room < 0:
            return {}
        shape = self._bare(schema, depth)
        said = [schema.get("description"), schema.get("format")]
        if shape and (text := " ".join(each for each in said if isinstance(each, str))):
            shape["description"] = " ".join(inert(text[:MAX_DESCRIPTION]).split())
        return shape

    def _bare(self, schema: Json, depth: int) -> Json:
        kind = schema.get("type")
        if isinstance(reference := schema.get("$ref"), str):
            return self.shape(self._resolve(reference), depth)
        if isinstance(parts := schema.get("allOf"), list) and len(parts) == 1:
            return self.shape(parts[0], depth)
        if isinstance(kind, list):
            return self._either([schema | {"type": each} for each in kind], depth)
        choices = [schema["const"]] if "const" in schema else schema.get("enum")
        if isinstance(choices, list) and 0 < len(choices) <= MAX_CHOICES and _literal(choices):
            return {"type": "string", "enum": choices}
        if kind in _SCALARS:
            return {"type": kind}
        if kind == "array":
            items = self.shape(schema.get("items"), depth + 1) if depth < MAX_DEPTH else {}
            return {"type": "array"} | ({"items": items} if items else {})
        if kind == "object" or "properties" in schema:
            return self._object(schema, depth)
        options = schema.get("anyOf") or schema.get("oneOf")
        return self._either(options, depth) if isinstance(options, list) else {}

    def _object(self, schema: Json, depth: int) -> Json:
        given, required = schema.get("properties"), schema.get("required")
        if not isinstance(given, dict) or depth >= MAX_DEPTH or len(given) > MAX_CHOICES:
            return {"type": "object"}
        if not _literal(list(given)) or (not given and schema.get("additionalProperties")):
            return {"type": "object"}
        properties = {name: self.shape(each, depth + 1) for name, each in given.items()}
        needed = [name for name in properties if isinstance(required, list) and name in required]
        return closed(properties, needed)

    def _either(self, options: list[object], depth: int) -> Json:
        shapes = [self.shape(option, depth) for option in options]
        # An argument that may be null can as well be left out or given.
        shapes = [shape for shape in shapes if shape.get("type") != "null"] or shapes
        if not shapes or not all(shapes):
            return {}
        return shapes[0] if len(shapes) == 1 else {"anyOf": shapes}

    def _resolve(self, reference: str) -> object:
        start, *path = reference.split("/")
        found: object = self._root if start == "#" else None
        for name in path:
            found = found.get(name) if isinstance(found, dict) else None
        return found


def _literal(values: list[object]) -> bool:
    return all(isinstance(value, str) and _LITERAL.fullmatch(value) for value in values)
