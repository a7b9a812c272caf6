"""How often the passage that answers a question on a long PDF reaches the model.

    apt-get download debian-policy debian-reference-{en,de,zh-cn} developers-reference
    for package in *.deb; do dpkg -x $package manuals; done
    python -m evals.passages manuals

The questions are model-labelled, on Debian 12's editions. Tune the picker on passages.jsonl only,
and never on passages_check.jsonl. All three services run, before a real Ollama with a window of
4,096 tokens. Only its chat route is replaced, by one that keeps the prompt and says DETAIL, so that
nothing is read in steps.
"""

import asyncio
import gzip
import json
import sys
from pathlib import Path
from typing import Any

import aiohttp
import pymongo
from aiohttp import web

from benchmarks.files import real_ollama
from benchmarks.rig import run
from benchmarks.table import heading, row
from tests.fakes.files import Owner
from tests.fakes.mongod import Mongod
from tests.fakes.ports import free_port
from tests.fakes.processes import Stack
from tests.fakes.real import EMBEDDER, MODEL

TRANSLATED = {"debian-reference.de.pdf": "German", "debian-reference.zh-cn.pdf": "Chinese"}


class Listener:
    """Stands before Ollama."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self.session, self.port, self.prompt = session, free_port(), ""
        self.url = f"http://127.0.0.1:{self.port}/v1"

    async def handle(self, request: web.Request) -> web.Response:
        body = await request.read()
        if not request.path.endswith("/chat/completions"):
            async with self.session.request(request.method, request.path, data=body) as real:
                return web.Response(
                    body=await real.read(), status=real.status, content_type=real.content_type
                )
        asked, said = json.loads(body), {"role": "assistant", "content": "DETAIL"}
        if not asked.get("stream"):
            return web.json_response({"choices": [{"message": said, "finish_reason": "stop"}]})
        self.prompt = "".join(message["content"] for message in asked["messages"])
        chunk = json.dumps({"choices": [{"delta": said, "finish_reason": "stop"}]})
        return web.Response(
            text=f"data: {chunk}\n\ndata: [DONE]\n\n", content_type="text/event-stream"
        )


def manual(folder: Path, name: str) -> bytes:
    path = next(path for path in folder.rglob(f"{name}*") if path.is_file())
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def squeezed(text: str) -> str:
    return "".join(text.split())


def question_sets() -> dict[str, list[dict[str, Any]]]:
    def read(name: str) -> list[dict[str, Any]]:
        lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
        return [json.loads(line) for line in lines]

    sets = {"tuning": read("passages.jsonl")}
    for each in read("passages_check.jsonl"):
        sets.setdefault(TRANSLATED.get(each["file"], "check"), []).append(each)
    return sets


async def main(stack: Stack) -> None:
    ollama = await real_ollama(stack)
    mongod = stack.enter_context(Mongod(stack.folder / "mongod"))
    session = await stack.enter_async_context(aiohttp.ClientSession(f"http://{ollama.address}"))
    listener = Listener(session)
    runner = web.ServerRunner(web.Server(listener.handle))
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, "127.0.0.1", listener.port).start()

    heading("Picker", "Questions", "In the manual's words", "Paraphrased", "All")
    for picker, settings in (("lexical", {}), ("with MiniLM", {"model_embed": EMBEDDER})):
        uri, ids = mongod.uri(), dict[str, str]()
        owner = await Owner.start(stack, listener, uri, model_default=MODEL, **settings)
        for name, questions in question_sets().items():
            # MiniLM knows English only.
            if settings and name in TRANSLATED.values():
                continue
            for file in {each["file"] for each in questions} - ids.keys():
                ids[file] = await owner.upload(file, manual(Path(sys.argv[1]), file))
            if settings:
                await embedded(uri)
            found: dict[bool, list[bool]] = {False: [], True: []}
            for each in questions:
                assert (await owner.ask(each["question"], ids[each["file"]], genui="off")).done
                reached = squeezed(each["holds"]) in squeezed(listener.prompt)
                found[each["paraphrased"]].append(reached)
                if not reached:
                    print(f"{picker} missed: {each['question']}", file=sys.stderr)
            groups = (found[False], found[True], found[False] + found[True])
            row(picker, name, *(f"{sum(group)} of {len(group)}" for group in groups))


async def embedded(uri: str) -> None:
    """Waits until every file has its vectors."""
    with pymongo.MongoClient(uri) as client:
        files = client.get_default_database().files
        while not all("vectors" in str(file["parts"]) for file in files.find()):  # noqa: ASYNC110
            await asyncio.sleep(1)


if __name__ == "__main__":
    run(main)
