"""A stand-in for vLLM, after the routes and refusals in its source."""

import re

from aiohttp import web

from tests.fakes.replies import text_of
from tests.fakes.server import CALL, FakeServer, refused

VOCABULARY = ["\n", " the", " привет", "\ufffd", *map(chr, range(32, 127))]
_PIECES = re.compile("|".join(map(re.escape, VOCABULARY)) + "|.")


class FakeVllm(FakeServer):
    def routes(self):
        return [
            *super().routes(),
            web.get("/version", self._version),
            web.post("/tokenize", self._tokenize),
            web.post("/detokenize", self._detokenize),
        ]

    def _card(self, model):
        card = {"owned_by": "vllm", "root": model.name, "parent": None}
        return super()._card(model) | card | {"max_model_len": model.window}

    async def _version(self, _request):
        return web.json_response({"version": "0.30.0"})

    async def _tokenize(self, request):
        body = request[CALL].body
        model = self._find(body["model"])
        if (refusal := _blind(body, model)) is not None:
            return refusal
        text = body.get("prompt") or "".join(map(text_of, body["messages"]))
        thinks = body.get("chat_template_kwargs", {}).get("enable_thinking", True)
        text += "<think></think>" if "thinking" in model.capabilities and not thinks else ""
        tokens = [VOCABULARY.index(p) if p in VOCABULARY else 3 for p in _PIECES.findall(text)]
        counts = {"count": len(tokens), "max_model_len": model.window}
        return web.json_response(counts | {"tokens": tokens, "token_strs": None})

    async def _detokenize(self, request):
        known = (token for token in request[CALL].body["tokens"] if token < len(VOCABULARY))
        return web.json_response({"prompt": "".join(VOCABULARY[token] for token in known)})

    def _refusal(self, call, model):
        body = call.body
        if body.get("reasoning_effort") == "none":
            return refused(400, "reasoning_effort: Input should be 'low', 'medium' or 'high'")
        if body.get("tools") and "tools" not in model.capabilities:
            return refused(400, '"auto" tool choice requires --enable-auto-tool-choice to be set')
        if call.prompt_tokens + body.get("max_tokens", 0) > model.window:
            return refused(400, f"This model's maximum context length is {model.window} tokens.")
        return _blind(body, model)


def _blind(body, model):
    if "image_url" in str(body.get("messages")) and "vision" not in model.capabilities:
        return refused(400, f"{model.name} is not a multimodal model")
    return None
