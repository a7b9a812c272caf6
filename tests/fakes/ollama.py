"""A stand-in for Ollama with scripted replies. test_ollama.py holds it to the real one's output.

As a process: python -m tests.fakes.ollama --port 11500
"""

import argparse
import asyncio
import contextlib
import hashlib
import time
from dataclasses import replace

from aiohttp import web

from tests.fakes.replies import DEFAULT_MODELS, Gate, Model, Reply, default_reply, embedding
from tests.fakes.server import CALL, FakeServer, refused

__all__ = ["DEFAULT_MODELS", "FakeOllama", "Gate", "Model", "Reply"]

_TIME = "2027-01-02T08:48:01.11889513Z"


def _not_found(name):
    return web.json_response({"error": f"model '{name}' not found"}, status=404)


def _weights(model):
    return (
        f"/models/blobs/sha256-{hashlib.sha256((model.weights or model.name).encode()).hexdigest()}"
    )


def _summary(model):
    details = {
        "parent_model": "",
        "format": "gguf",
        "family": "llama",
        "families": ["llama"],
        "parameter_size": model.parameter_size,
        "quantization_level": "Q8_0",
    }
    digest = hashlib.sha256(repr(replace(model, window=0)).encode()).hexdigest()
    names = {"name": model.name, "model": model.name}
    names |= {"remote_host": model.remote_host} if model.remote_host else {}
    return names | {"size": 386601940, "digest": digest, "details": details}


class FakeOllama(FakeServer):
    """`hosted` makes it a plain OpenAI server: no native routes, and none of Ollama's fields."""

    def __init__(
        self, models=DEFAULT_MODELS, *, hosted=False, max_loaded=None, version="0.24.0", **options
    ):
        super().__init__(models, lists=not hosted, **options)
        self.hosted = hosted
        self.max_loaded = max_loaded
        self.version = version
        # Names, least recently used first.
        self.loaded = []
        # {model name: hours}. The model with the fewest is evicted first.
        self.keep_alive = {}
        # The name of every model that had to be brought into memory.
        self.loads = []
        # {model name: gate} holds that model's load.
        self.load_gates = {}
        # Names of models that another always pushes out before /api/ps can list them.
        self.evicted_at_once = set()
        # {model name: num_ctx} for runners that another client loaded. A load replaces them.
        self.foreign_windows = {}

    def routes(self):
        native = [
            web.get("/api/version", self._version),
            web.get("/api/tags", self._tags),
            web.get("/api/ps", self._ps),
            web.post("/api/show", self._show),
            web.post("/api/generate", self._generate),
            web.post("/api/embed", self._embed),
        ]
        return super().routes() + ([] if self.hosted else native)

    async def stop(self):
        await super().stop()
        self.loaded.clear()

    async def _load(self, model, keep_alive=None):
        if model.remote_host:
            return
        if model.name not in self.loaded:
            if model.name in self.load_gates:
                await self.load_gates[model.name].pass_through()
            self.loads.append(model.name)
            self.keep_alive.pop(model.name, None)
        if keep_alive:
            self.keep_alive[model.name] = int(keep_alive.removesuffix("h"))
        self.foreign_windows.pop(model.name, None)
        runner = model.name
        for other in map(self._find, list(self.loaded)):
            if other and _weights(other) == _weights(model):
                self.loaded.remove(other.name)
                runner = other.name if other.window == model.window else runner
        while self.max_loaded and len(self.loaded) >= self.max_loaded:
            self.loaded.remove(min(self.loaded, key=lambda name: self.keep_alive.get(name, 0)))
        if model.name not in self.evicted_at_once:
            self.loaded.append(runner)

    async def _version(self, _request):
        return web.json_response({"version": self.version})

    async def _tags(self, _request):
        models = [_summary(model) | {"modified_at": _TIME} for model in self.models]
        return web.json_response({"models": models})

    async def _ps(self, _request):
        expires = time.strftime("%Y-%m-%dT%H:%M:%S.163924614Z", time.gmtime(time.time() + 300))
        models = [
            _summary(model)
            | {"expires_at": expires, "size_vram": 0}
            | {"context_length": self.foreign_windows.get(model.name, model.window)}
            for model in self.models
            if model.name in self.loaded
        ]
        return web.json_response({"models": models})

    async def _show(self, request):
        body = request[CALL].body
        if not (model := self._find(body["model"])):
            return _not_found(body["model"])
        scale = {"M": 10**6, "B": 10**9}[model.parameter_size[-1]]
        info = {
            "general.architecture": "llama",
            "general.parameter_count": int(float(model.parameter_size[:-1]) * scale),
            "llama.context_length": max(model.trained_window, model.window),
            **(model.verbose_info if body.get("verbose") else {}),
        }
        own = {
            "system": model.system,
            "parameters": "\n".join(f"{name:<30} {value}" for name, value in model.parameters),
            "remote_host": model.remote_host,
        }
        return web.json_response(
            {key: value for key, value in own.items() if value}
            | {
                "modelfile": f"# FROM {model.name}\n\nFROM {_weights(model)}\n",
                "template": "{{ .Prompt }}",
                "details": _summary(model)["details"],
                "model_info": info,
                "capabilities": list(model.capabilities),
                "modified_at": _TIME,
            }
        )

    async def _generate(self, request):
        name = request[CALL].body["model"]
        if not (model := self._find(name)):
            return _not_found(name)
        await self._load(model, request[CALL].body.get("keep_alive"))
        return web.json_response(
            {
                "model": name,
                "created_at": _TIME,
                "response": "",
                "done": True,
                "done_reason": "load",
            }
        )

    async def _embed(self, request):
        body = request[CALL].body
        if not (model := self._find(body["model"])):
            return _not_found(body["model"])
        words = [len(text.split()) for text in body["input"]]
        if max(words, default=0) > model.window and not body.get("truncate", True):
            return web.json_response(
                {"error": "the input length exceeds the context length"}, status=400
            )
        vectors = [embedding(text)[: body.get("dimensions") or None] for text in body["input"]]
        return web.json_response({"embeddings": vectors, "prompt_eval_count": sum(words)})

    def _refusal(self, call, model):
        if self.hosted:
            return super()._refusal(call, model)
        body = call.body
        if body.get("tools") and "tools" not in model.capabilities:
            return refused(400, f"registry.ollama.ai/library/{model.name} does not support tools")
        if body.get("reasoning_effort", "none") != "none" and "thinking" not in model.capabilities:
            return refused(400, f'"{body["model"]}" does not support thinking')
        return None


async def _serve(options):
    def paced(call):
        # A process outlives many calls, and nobody reads its record of them.
        ollama.calls.clear()
        reply = default_reply(call)
        if call.kind == "answer":
            reply.text = options.text or reply.text
            reply.seconds_per_token = options.seconds_per_token
            if call.body.get("reasoning_effort", "none") != "none":
                reply.reasoning = "I need to recall what is asked."
        return reply

    async with FakeOllama(port=options.port) as ollama:
        ollama.default = paced
        print(ollama.url, flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A stand-in Ollama. It prints its URL.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--text", help="what every answer says")
    parser.add_argument("--seconds-per-token", type=float, default=0.02)
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(_serve(parser.parse_args()))
