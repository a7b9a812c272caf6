"""A stand-in for a plain OpenAI-compatible server, with scripted replies."""

import asyncio
import json
import time
from collections import defaultdict, deque

from aiohttp import web

from tests.fakes.ports import free_port
from tests.fakes.replies import DEFAULT_MODELS, Call, Gate, Reply, default_reply, embedding

CALL = web.RequestKey("call", Call)
_ERROR_TYPES = {400: "invalid_request_error", 404: "not_found_error"}
_OPENAI_FIELDS = {
    *("model", "messages", "stream", "stream_options", "max_tokens", "temperature", "top_p"),
    *("stop", "seed", "tools", "tool_choice", "response_format", "max_completion_tokens"),
    *("logprobs", "top_logprobs"),
}


def refused(status, message):
    kind = _ERROR_TYPES.get(status, "api_error")
    error = {"message": message, "type": kind, "param": None, "code": None}
    return web.json_response({"error": error}, status=status)


class FakeServer:
    """Like OpenAI's own, it refuses a field that it does not know."""

    def __init__(self, models=DEFAULT_MODELS, *, authorization=None, lists=True, port=0):
        self.models = list(models)
        # The header without which it answers 401.
        self.authorization = authorization
        self.lists = lists
        self.port = port or free_port()
        self.calls = []
        # Makes the reply to a call for which none is scripted.
        self.default = default_reply
        self._scripts = defaultdict(deque)
        self._runner = None

    @property
    def root(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def url(self):
        return f"{self.root}/v1"

    def script(self, kind, *args, **fields):
        """Queues a `Reply` for the next call of a kind: answer, acquire or title."""
        self._scripts[kind].append(Reply(*args, **fields))

    def hold(self, at=0, *args, kind="answer", **fields):
        """Queues a reply that stops after `at` tokens, until the gate returned is opened."""
        gate = Gate()
        self.script(kind, *args, gates={at: gate}, **fields)
        return gate

    def seen(self, kind):
        """The calls of a kind: answer, acquire, title, read_ahead, or a route such as embed."""
        return [call for call in self.calls if call.kind == kind]

    @property
    def open_calls(self):
        return [call for call in self.calls if call.open and "messages" in call.body]

    def routes(self):
        listing = [web.get("/v1/models", self._list)] if self.lists else []
        chat = web.post("/v1/chat/completions", self._chat)
        return [*listing, chat, web.post("/v1/embeddings", self._embeddings)]

    async def start(self):
        app = web.Application(middlewares=[self._record], client_max_size=2**28)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()

    async def stop(self):
        """Drops every connection. `start` brings it back on the same port."""
        runner, self._runner = self._runner, None
        if runner:
            await runner.cleanup()

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.stop()

    @web.middleware
    async def _record(self, request, handler):
        body = await request.json() if request.can_read_body else {}
        call = request[CALL] = Call(request.path, request.headers, body)
        self.calls.append(call)
        try:
            if self.authorization not in (None, request.headers.get("Authorization")):
                return refused(401, "Incorrect API key provided")
            return await handler(request)
        except asyncio.CancelledError:
            call.hung_up = True
            raise
        except ConnectionError:
            call.hung_up = True
            return web.Response(status=499)
        finally:
            call.open = False

    def _find(self, name):
        names = (name.lower(), f"{name.lower()}:latest")
        return next((model for model in self.models if model.name.lower() in names), None)

    async def _load(self, model, keep_alive=None):
        pass

    def _card(self, model):
        return {"id": model.name, "object": "model", "owned_by": "system"}

    async def _list(self, _request):
        return web.json_response({"object": "list", "data": list(map(self._card, self.models))})

    async def _embeddings(self, request):
        body = request[CALL].body
        if not self._find(body["model"]):
            return refused(404, f"model '{body['model']}' not found")
        data = [{"index": i, "embedding": embedding(text)} for i, text in enumerate(body["input"])]
        words = len(" ".join(body["input"]).split())
        usage = {"prompt_tokens": words, "total_tokens": words}
        return web.json_response({"object": "list", "data": data, "usage": usage})

    def _refusal(self, call, model):
        body = call.body
        if extra := body.keys() - _OPENAI_FIELDS - {"reasoning_effort"}:
            return refused(400, f"Unrecognized request argument supplied: {min(extra)}")
        if "thinking" not in model.capabilities:
            if "reasoning_effort" in body:
                return refused(400, "Unrecognized request argument supplied: reasoning_effort")
        elif "max_tokens" in body:
            return refused(
                400,
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead.",
            )
        elif fixed := body.keys() & {"temperature", "top_p"}:
            return refused(400, f"Unsupported value: '{min(fixed)}' does not support this value.")
        elif body.get("reasoning_effort") == "none":
            return refused(400, "Unsupported value: 'reasoning_effort' does not support 'none'.")
        if call.prompt_tokens > model.window and self.lists:
            return refused(400, f"This model's maximum context length is {model.window} tokens.")
        return None

    async def _chat(self, request):
        call = request[CALL]
        if "model" not in call.body:
            return refused(400, "you must provide a model parameter")
        if not (model := self._find(call.body["model"])):
            return refused(404, f"model '{call.body['model']}' not found")
        if (refusal := self._refusal(call, model)) is not None:
            return refusal
        scripted = self._scripts[call.kind]
        reply = scripted.popleft() if scripted else self.default(call)
        if reply.unanswered:
            request.transport.close()
        await self._load(model)
        if reply.status != 200:
            await self._pace(reply, 0)
            return refused(reply.status, reply.error)
        deltas = reply.deltas()
        finish = "tool_calls" if reply.tool_calls else reply.finish
        if 0 < call.body.get("max_tokens", 0) < len(deltas):
            deltas, finish = deltas[: call.body["max_tokens"]], "length"
        counts = (call.prompt_tokens, len(deltas)) if finish else (0, 0)
        usage = {
            "prompt_tokens": counts[0],
            "completion_tokens": counts[1],
            "total_tokens": sum(counts),
        }
        if reply.cached_tokens is not None:
            usage["prompt_tokens_details"] = {"cached_tokens": reply.cached_tokens}
        head = {
            "id": f"chatcmpl-{len(self.calls)}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": call.body["model"],
            "system_fingerprint": "fp_ollama",
        }
        send = self._stream if call.body.get("stream") else self._whole
        return await send(request, reply, head, deltas, finish, usage)

    async def _pace(self, reply, tokens_out):
        if tokens_out in reply.gates:
            await reply.gates[tokens_out].pass_through()
        if reply.seconds_per_token:
            await asyncio.sleep(reply.seconds_per_token)

    async def _whole(self, _request, reply, head, deltas, finish, usage):
        message = {"role": "assistant", "content": ""}
        for tokens_out in range(len(deltas) + 1):
            await self._pace(reply, tokens_out)
        for delta in deltas:
            for key, value in delta.items():
                message[key] = message[key] + value if key in message else value
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return web.json_response(head | {"choices": [choice], "usage": usage})

    async def _stream(self, request, reply, head, deltas, finish, usage):
        call = request[CALL]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        head = head | {"object": "chat.completion.chunk"}

        async def send(data):
            # Ollama sends its headers only with the first token.
            await response.prepare(request)
            line = f"data: {data}\n\n".encode(errors="backslashreplace")
            size = reply.write_size or len(line)
            for start in range(0, len(line), size):
                await response.write(line[start : start + size])
                await asyncio.sleep(0)

        async def send_chunk(**fields):
            await send(json.dumps(head | fields, ensure_ascii=False, separators=(",", ":")))

        def choices(delta, reason=None):
            return [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}]

        for delta in deltas:
            await self._pace(reply, call.tokens_sent)
            await send_chunk(choices=choices(delta))
            call.tokens_sent += 1
        await self._pace(reply, call.tokens_sent)
        if reply.then_bytes:
            await response.prepare(request)
            for piece in reply.then_bytes:
                await response.write(piece)
        elif reply.reset:
            request.transport.close()
        elif finish is None:
            await send_chunk(model="", choices=choices({"content": ""}))
        else:
            await send_chunk(choices=choices({"content": ""}, finish))
            if call.body.get("stream_options", {}).get("include_usage"):
                await send_chunk(choices=[], usage=usage)
            await send("[DONE]")
        if reply.stays_open:
            await asyncio.Event().wait()
        return response
