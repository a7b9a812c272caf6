"""One question through a real gateway and orchestrator, on the server at OLLAMA_BASE_URL."""

import json
import tempfile
from pathlib import Path
from typing import Any

from breeze.orchestrator.settings import ModelSettings
from tests.fakes.processes import Stack


async def ask(question: str, **settings: object) -> tuple[str, dict[str, Any]]:
    """Prints and returns the reply's text and last event. It waits long enough for a CPU."""
    url = ModelSettings.load().ollama_base_url
    with tempfile.TemporaryDirectory() as folder:
        async with Stack(Path(folder)) as stack:
            orchestrator = await stack.service(
                "orchestrator", ollama_base_url=url, max_reply_tokens=120, **settings
            )
            client = await stack.gateway(orchestrator)
            body = {"message": question, "genui": "off", "footer": False}
            answer = await client.post("/completion", body)
    events = list(map(json.loads, answer.text.splitlines()))
    text = "".join(event.get("content", "") for event in events)
    print(f"Question: {question}\nAnswer:   {text}\nEnd:      {events[-1]}")
    return text, events[-1]
