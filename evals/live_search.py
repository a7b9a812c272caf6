"""Follows one real tool call: gateway, orchestrator, real Ollama, a local search server, answer.

The search server alone knows a fact that is drawn at random, so only evidence can supply it.
"""

import argparse
import asyncio
import random
import sys

from breeze.orchestrator.settings import full_name
from evals.live import ask
from tests.fakes.search import FakeSearxng, result

QUESTION = "What is today's price of a ferry ticket to Vell Island?"


async def run(acquirer: str, answerer: str) -> bool:
    price = str(random.randrange(111, 999))
    fact = f"Today a ferry ticket to Vell Island costs {price} crowns."
    print(f"Evidence: {fact}")
    async with FakeSearxng() as search:
        search.results = [result(1, fact, title="Vell Island ferry")]
        text, end = await ask(
            QUESTION,
            model_acquire=acquirer,
            model_default=answerer,
            model_evidence=answerer,
            search_providers="searxng",
            search_read_pages=0,
            **search.settings,
        )
    print(f"Queries:  {search.queries}")
    return price in text and bool(end.get("sources"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("acquirer", help="a model that can call tools")
    parser.add_argument("answerer", help="another model, or a copy under another name")
    args = parser.parse_args()
    if full_name(args.acquirer) == full_name(args.answerer):
        parser.error("a model that also answers is asked by schema, and calls no tool")
    reached = asyncio.run(run(args.acquirer, args.answerer))
    print("The evidence reached the answer." if reached else "The answer lacks the evidence.")
    return int(not reached)


if __name__ == "__main__":
    sys.exit(main())
