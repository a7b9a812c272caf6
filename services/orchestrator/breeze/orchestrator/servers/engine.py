"""What llama-server and vLLM share: a tokenizer behind routes, and a switch for thinking."""

import asyncio
from dataclasses import replace

import msgspec

from breeze.common.errors import BreezeError
from breeze.orchestrator.endpoint import Endpoint
from breeze.orchestrator.servers.plain import PlainServer
from breeze.orchestrator.servers.protocol import MANY_PROMPTS, Json, Model, Window
from breeze.orchestrator.servers.tokens import TokenCounter
from breeze.orchestrator.settings import ModelSettings

LARGEST_VOCABULARY = 2**18
_TOKENS_PER_CALL = 2**13


class Tokens(msgspec.Struct):
    tokens: list[int]
    max_model_len: int = 0


class _Text(msgspec.Struct):
    # llama-server's name for it, and vLLM's.
    content: str = ""
    prompt: str = ""


class Engine(PlainServer):
    def __init__(self, settings: ModelSettings, endpoint: Endpoint | None = None) -> None:
        super().__init__(settings, endpoint)
        # What was found out about each model, and the facts of its card that this holds for.
        self._known: dict[str, tuple[object, Model, Window]] = {}

    async def inspect(self, model: Model, card: Json) -> tuple[Model, Window]:
        """Finds out what a chat model that is in memory can do, and its window."""
        raise NotImplementedError

    async def refresh(self) -> None:
        try:
            await super().refresh()
        except BreezeError:
            # It may come back with other options.
            self._known.clear()
            raise

    async def read_card(self, card: Json) -> tuple[Model, Window | None]:
        model, window = await super().read_card(card)
        if "completion" not in model.capabilities:
            return model, window
        model = replace(model, cached_prompts=MANY_PROMPTS)
        known = self._known.get(model.name)
        if card.get("status", {}).get("value") not in (None, "loaded", "sleeping"):
            # Asking llama-server's router about a model would load it.
            return known[1] if known else model, None
        facts = [card.get(key) for key in ("meta", "root", "max_model_len")]
        if known is None or known[0] != facts:
            known = self._known[model.name] = facts, *await self.inspect(model, card)
        return known[1:]

    async def counter(self, model: Model, size: int = LARGEST_VOCABULARY) -> TokenCounter:
        """No route gives the vocabulary, so every token is spelled out, each on a line."""
        line = {"model": model.name, "content": "\n", "prompt": "\n", "add_special_tokens": False}
        if not (newline := await self.api.offered("/tokenize", Tokens, line)):
            return self.guesser
        vocabulary: list[str] = []
        for start in range(0, size, _TOKENS_PER_CALL):
            numbers = range(start, min(start + _TOKENS_PER_CALL, size))
            tokens = [token for number in numbers for token in (*newline.tokens[-1:], number)]
            text = await self.api.offered(
                "/detokenize", _Text, {"model": model.name, "tokens": tokens}
            )
            if not (text and (spelled := text.content or text.prompt).strip()):
                break
            vocabulary += spelled.replace(" ", "▁").split("\n")
        # Tokens that are a part of a character were all spelled alike.
        return await asyncio.to_thread(TokenCounter, (t for t in vocabulary if "\ufffd" not in t))

    def translate(self, request: Json) -> Json:
        body = super().translate(request)
        if effort := request.get("reasoning_effort"):
            options = request.get("chat_template_kwargs") or {}
            body["chat_template_kwargs"] = {"enable_thinking": effort != "none", **options}
            if effort == "none":
                # Not every version knows this value.
                body.pop("reasoning_effort", None)
        return body
