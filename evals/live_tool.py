"""Follows one real MCP call: gateway, orchestrator, real Ollama, a server on the SDK, answer.

The server alone knows a number that is drawn at random, so only its result can supply it.
"""

import argparse
import asyncio
import json
import random
import sys
import tempfile
from pathlib import Path

from breeze.orchestrator.settings import ModelSettings
from tests.fakes.examples import examples
from tests.fakes.processes import Stack

QUESTION = "How many bolts are in stock?"


async def run(model: str, folder: Path) -> bool:
    count = str(random.randrange(1111, 9999))
    (_, program), _ = examples("tools.md", "A server in ten lines")
    entry = {"command": sys.executable, "args": ["-c", program.replace("412", count)]}
    (config := folder / "mcp.json").write_text(json.dumps({"mcpServers": {"stock": entry}}))
    async with Stack(folder) as stack:
        orchestrator = await stack.service(
            "orchestrator",
            ollama_base_url=ModelSettings.load().ollama_base_url,
            model_default=model,
            model_acquire=model,
            model_evidence=model,
            max_reply_tokens=60,
            mcp_config=config,
        )
        client = await stack.gateway(orchestrator)
        answer = await client.post("/completion", {"message": QUESTION, "genui": "off"})
    events = list(map(json.loads, answer.text.splitlines()))
    text = "".join(event["content"] for event in events)
    print(f"Question: {QUESTION}\nIn stock: {count}\nAnswer:   {text}\nEnd:      {events[-1]}")
    return count in text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="it decides and answers, and needs no tool support")
    model = parser.parse_args().model
    with tempfile.TemporaryDirectory() as folder:
        reached = asyncio.run(run(model, Path(folder)))
    print("The result reached the answer." if reached else "The answer lacks the result.")
    return int(not reached)


if __name__ == "__main__":
    sys.exit(main())
