"""Holds requests and answers to the gateway's OpenAPI description."""

import json
from collections import defaultdict

import jsonschema


def operations(document):
    return {
        f"{method.upper()} {path}": operation
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }


def closed(schema):
    """The same schema, but a key that it does not describe is an error."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return {key: closed(value) for key, value in schema.items()} | extra


class Checked:
    """Holds each request, and its answer, to the description that the gateway serves."""

    def __init__(self, client, document):
        self.client = client
        self.components = closed(document["components"])
        self.operations = operations(document)
        self.ids = defaultdict(lambda: "0" * 24, index=0)
        self.user = None
        self.succeeded = set()

    def validate(self, value, schema):
        jsonschema.validate(value, closed(schema) | {"components": self.components})

    async def __call__(self, route, body=None, *, status=None, params=None, **options):
        operation, (method, path) = self.operations[route], route.split()
        assert {*(params or ())} <= {parameter["name"] for parameter in operation["parameters"]}
        answer = await self.client.request(
            method, path.format_map(self.ids), json=body, params=params, user=self.user, **options
        )
        assert answer.status == status if status else answer.status < 300, (route, answer.text)
        response = operation["responses"][str(answer.status)]
        assert {*response.get("headers", ())} - {"Link"} <= {*map(str.title, answer.headers)}
        if not status:
            self.succeeded.add(route)
            if body is not None:
                self.validate(
                    body, operation["requestBody"]["content"]["application/json"]["schema"]
                )
        if not answer.text:
            assert "content" not in response
            return answer
        media_type = answer.headers["Content-Type"].partition(";")[0]
        if media_type.endswith("json"):
            for line in answer.text.splitlines():
                self.validate(json.loads(line), response["content"][media_type]["schema"])
        else:
            assert {media_type, "*/*"} & response["content"].keys()
        return answer
