"""Estimates the tokens of a request in OpenAI's form."""

import msgspec

from breeze.orchestrator.servers.protocol import Json, Window

# Qwen-VL's cost for the largest image that is sent.
IMAGE_TOKENS = 1400
# What a chat template adds: once, to each message, and to tools.
TEMPLATE_TOKENS = 64
MESSAGE_TOKENS = 8
TOOLS_TOKENS = 120


def prompt_tokens(request: Json, window: Window) -> int:
    def count(value: object) -> int:
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        return window.counter.count_up_to(text, window.tokens) if value else 0

    tools = request.get("tools")
    total = TEMPLATE_TOKENS + (TOOLS_TOKENS + count(tools) if tools else 0)
    for message in request["messages"]:
        content = message.get("content")
        parts = content if isinstance(content, list) else [{"text": content}]
        total += MESSAGE_TOKENS + count(message.get("tool_calls"))
        total += sum(IMAGE_TOKENS if "image_url" in p else count(p.get("text")) for p in parts)
    return total
