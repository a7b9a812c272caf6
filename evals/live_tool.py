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

from evals.live import ask
from tests.fakes.examples import examples

QUESTION = "How many bolts are in stock?"


async def run(model: str, folder: Path) -> bool:
    count = str(random.randrange(1111, 9999))
    (_, program), _ = examples("tools.md", "A server in ten lines")
    entry = {"command": sys.executable, "args": ["-c", program.replace("412", count)]}
    (config := folder / "mcp.json").write_text(json.dumps({"mcpServers": {"stock": entry}}))
    print(f"In stock: {count}")
    roles = dict.fromkeys(("model_default", "model_acquire", "model_evidence"), model)
    text, _ = await ask(QUESTION, mcp_config=config, **roles)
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
