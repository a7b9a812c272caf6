"""What the stand-in Ollama has installed, and what its models say."""

import asyncio
import json
import math
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

DEFAULT_TEXT = "The capital of France is Paris."
DEFAULT_TITLE = "Capital of France"
_DECIDING = {"tools", "response_format", "logprobs"}


@dataclass(frozen=True)
class Model:
    name: str
    capabilities: Sequence[str] = ("completion",)
    parameter_size: str = "3.8B"
    window: int = 4096
    trained_window: int = 131072
    # More of /api/show's `model_info`, sent only to a verbose request: the vocabulary.
    verbose_info: Mapping = field(default_factory=dict)
    # Models that name the same weights share a runner, as two tags of one model do.
    weights: str = ""
    system: str = ""
    # (name, value), in Ollama's names.
    parameters: Sequence[tuple[str, object]] = ()
    # Makes it one of Ollama's cloud models.
    remote_host: str = ""


DEFAULT_MODELS = (
    Model("phi4-mini:3.8b", ("completion", "tools")),
    Model("qwen3:8b", ("completion", "tools", "thinking"), "8.2B"),
    Model("qwen2.5:7b", ("completion", "tools"), "7.6B"),
    Model("qwen3-vl:8b-instruct", ("completion", "vision", "tools"), "8.8B"),
)


class Gate:
    """Holds whatever passes through it until a test opens it."""

    def __init__(self):
        self._reached = asyncio.Event()
        self._open = asyncio.Event()

    async def reached(self):
        await asyncio.wait_for(self._reached.wait(), 20)

    def open(self):
        self._open.set()

    async def pass_through(self):
        self._reached.set()
        await self._open.wait()


def _pieces(text):
    return re.findall(r"\s*\S+|\s+", text) if isinstance(text, str) else text


@dataclass
class Reply:
    # A string goes out a word to a token; a list, an item to a token.
    text: str | Sequence[str] = DEFAULT_TEXT
    reasoning: str | Sequence[str] = ()
    # (name, arguments). Arguments that are a string go out as they are.
    tool_calls: Sequence[tuple[str, object]] = ()
    # None is a killed runner: a clean close, and no finish reason.
    finish: str | None = "stop"
    # Drops the connection after the tokens, as a killed Ollama does.
    reset: bool = False
    # Drops the connection before any answer.
    unanswered: bool = False
    status: int = 200
    error: str = "llama runner process has terminated: exit status 2"
    # {n: gate} holds the reply once n tokens are out.
    gates: Mapping[int, Gate] = field(default_factory=dict)
    seconds_per_token: float = 0
    # Writes the stream in pieces of this many bytes, splitting lines and characters.
    write_size: int | None = None
    cached_tokens: int | None = None
    # Sent after the tokens, in place of a proper end.
    then_bytes: Iterable[bytes] = ()
    # Leaves the connection open at the end.
    stays_open: bool = False

    def deltas(self):
        deltas = [{"content": "", "reasoning": piece} for piece in _pieces(self.reasoning)]
        if not self.tool_calls:
            return deltas + [{"content": piece} for piece in _pieces(self.text)]
        calls = [
            {
                "id": f"call_{number}",
                # Ollama gives parallel calls the same index.
                "index": 0,
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
                },
            }
            for number, (name, arguments) in enumerate(self.tool_calls)
        ]
        return [*deltas, {"content": "", "tool_calls": calls}]


@dataclass
class Call:
    """One request, and whether its connection is still being answered."""

    path: str
    headers: Mapping[str, str]
    body: dict
    open: bool = True
    hung_up: bool = False
    tokens_sent: int = 0

    @property
    def kind(self):
        if not self.path.endswith("/chat/completions"):
            return self.path.rpartition("/")[2]
        if self.body.get("max_tokens") == 1 and not _DECIDING & self.body.keys():
            return "read_ahead"
        if self.body.get("stream"):
            return "answer"
        return "acquire" if _DECIDING & self.body.keys() else "title"

    @property
    def prompt(self):
        """All the text of the messages."""
        return "\n".join(text_of(message) for message in self.body["messages"])

    @property
    def prompt_tokens(self):
        """A token to a word or a mark, and four to a message: about right for plain English."""
        return len(re.findall(r"\w+|\S", self.prompt)) + 4 * len(self.body["messages"])


def text_of(message):
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content)


def embedding(text):
    """Texts are as near to each other as they have words in common."""
    vector = [0.0] * 256
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    length = math.hypot(*vector) or 1
    return [value / length for value in vector]


def _least(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return _least(schema["anyOf"][0])
    if schema.get("type") == "object":
        return {name: _least(schema["properties"][name]) for name in schema.get("required", ())}
    return {"array": [], "string": "", "boolean": False, "integer": 0}.get(str(schema.get("type")))


def default_reply(call):
    """A plain answer, a title, or a decision to use no tool."""
    if call.kind == "title":
        return Reply(DEFAULT_TITLE)
    if call.kind == "acquire":
        schema = call.body.get("response_format", {}).get("json_schema", {}).get("schema")
        return Reply(json.dumps(_least(schema)) if schema else "No tool is needed.")
    return Reply()
