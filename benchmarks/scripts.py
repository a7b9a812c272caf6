"""The text that the benchmarks send, and that the stand-in model answers with."""

import base64
import io
import json
import random
import re
from functools import cache
from typing import Any

from PIL import Image

SEARCH = "Look this up."
WIDGET = "Draw this."
# The model writes one token at most and falls silent, or writes 100 MB with no line end.
SILENT = "Say nothing more."
ENDLESS = "Never end the line."

_SUBJECTS = ("The harbour", "Our garden", "The old bridge", "This library", "The night train")
_VERBS = ("was repaired by", "depends on", "is open to", "was described by", "belongs to")
_OBJECTS = ("the town council", "a few volunteers", "every visitor", "two local schools")
_TIMES = ("in the spring", "after the flood", "on most days", "for many years", "until the winter")


def english(size: int, seed: object = 0) -> str:
    """Whole sentences of plain English, at least `size` bytes, the same for the same seed."""
    choose = random.Random(str(seed)).choice
    sentences: list[str] = []
    while size > 0:
        sentences.append(" ".join(map(choose, (_SUBJECTS, _VERBS, _OBJECTS, _TIMES))) + ".")
        size -= len(sentences[-1]) + 1
    return " ".join(sentences)


def history(messages: int, size: int, seed: object = 0) -> list[dict[str, str]]:
    roles = ("user", "assistant")
    return [{"role": roles[i % 2], "content": english(size, (seed, i))} for i in range(messages)]


def _pieces(text: str) -> list[str]:
    return [text[i : i + 4] for i in range(0, len(text), 4)]


@cache
def prose(count: int) -> list[str]:
    return _pieces(english(4 * count))[:count]


def reply(message: str, rows: int) -> list[str] | None:
    """A table of so many rows, token by token, if the message asks for a widget."""
    if WIDGET not in message:
        return None
    table = {
        "type": "table",
        "columns": [{"key": "name", "label": "Name"}, {"key": "size", "label": "Size"}],
        "rows": [{"name": f"Item {i}", "size": i} for i in range(rows)],
    }
    return _pieces(f"Here it is.\n\n```breeze-ui\n{json.dumps(table)}\n```\n")


def side_answer(body: dict[str, Any], message: str) -> dict[str, Any]:
    """The answer to a call that is not streamed: a choice of tools, or a title."""
    if "response_format" in body:
        return {"role": "assistant", "content": '{"kind": "chat"}'}
    if "tools" not in body:
        return {"role": "assistant", "content": "The Old Bridge"}
    if url := re.search(r"http://127\S+", message):
        function = {"name": "fetch_url", "arguments": json.dumps({"url": url[0]})}
    elif SEARCH in message:
        function = {"name": "web_search", "arguments": json.dumps({"query": message[:40]})}
    else:
        return {"role": "assistant", "content": "NONE"}
    call = {"id": "call_1", "index": 0, "type": "function", "function": function}
    return {"role": "assistant", "content": "", "tool_calls": [call]}


def search_results(port: int) -> dict[str, Any]:
    results = [
        {"title": f"Page {i}", "url": f"http://127.0.0.1:{port}/page/{i}/20", "content": text}
        for i, text in enumerate(english(300, seed) for seed in range(5))
    ]
    return {"results": results}


@cache
def page(path: str) -> bytes:
    """An article of as many kilobytes as the path's last part says."""
    size = path.rpartition("/")[2]
    count = 2 * int(size) if size.isdigit() else 1
    body = "".join(f"<p>{english(500, (path, i))}</p>" for i in range(count))
    return f"<html><title>{path}</title><body><article>{body}</article></body></html>".encode()


def photo(megapixels: float, kind: str = "JPEG", grain: int = 8) -> str:
    """Base64 of a 4:3 picture. Blotches `grain` pixels wide give it the file size of a photo."""
    width = int((megapixels * 1e6 * 4 / 3) ** 0.5)
    size = (width, width * 3 // 4)
    small = (size[0] // grain, size[1] // grain)
    noise = random.Random(0).randbytes(small[0] * small[1] * 3)
    picture = Image.frombytes("RGB", small, noise).resize(size, Image.Resampling.BILINEAR)
    picture.save(file := io.BytesIO(), kind)
    return base64.b64encode(file.getvalue()).decode()
