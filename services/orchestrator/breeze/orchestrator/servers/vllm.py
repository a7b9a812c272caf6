"""vLLM, which does not say what a model can do, but shows it when it is tried."""

from dataclasses import replace

from breeze.orchestrator.endpoint import Endpoint
from breeze.orchestrator.servers.api import Version
from breeze.orchestrator.servers.engine import Engine, Tokens
from breeze.orchestrator.servers.protocol import Json, Model, Window
from breeze.orchestrator.settings import ModelSettings

# It batches hundreds if their prompts fit in memory, and tells no client how many.
SLOTS = 64
# A black PNG of 64 by 64 pixels.
_PICTURE = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQAAAACCEkxzAAAAD0lEQVR42mNg"
    "GAWjgHwAAAJAAAHgTR1EAAAAAElFTkSuQmCC"
)
_TOOL = {"type": "function", "function": {"name": "now", "parameters": {"type": "object"}}}


class VllmServer(Engine):
    kind = "vLLM"

    def __init__(self, settings: ModelSettings, endpoint: Endpoint | None = None) -> None:
        super().__init__(settings, endpoint)
        self.slots = SLOTS

    async def inspect(self, model: Model, card: Json) -> tuple[Model, Window]:
        def asking(content: object, **more: object) -> Json:
            return {"model": model.name, "messages": [{"role": "user", "content": content}], **more}

        offered = self.api.offered
        version = await offered("/version", Version)
        self.version = version.version if version else ""
        on, off = [
            await offered("/tokenize", Tokens, asking("Hi", chat_template_kwargs=options))
            for options in (
                {"enable_thinking": True, "reasoning_effort": "high"},
                {"enable_thinking": False, "reasoning_effort": "low"},
            )
        ]
        image = asking([{"type": "image_url", "image_url": {"url": _PICTURE}}])
        tools = asking("Hi", tools=[_TOOL], tool_choice="auto", max_tokens=1)
        can = {
            "completion": True,
            "thinking": on != off or "thinking" in model.capabilities,
            "vision": await offered("/tokenize", Tokens, image) or "vision" in model.capabilities,
            "tools": await offered(f"{self.url}/chat/completions", dict, tools),
        }
        # An adapter's card has no window, but this answer has.
        tokens = card.get("max_model_len") or (on and on.max_model_len) or self.assumed_window
        model = replace(model, capabilities=frozenset(name for name in can if can[name]))
        return model, Window(tokens, await self.counter(model))
