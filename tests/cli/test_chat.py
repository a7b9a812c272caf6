"""`breeze chat` as a process, before a real gateway and orchestrator."""

import asyncio
import base64
import contextlib
import io
import os
import pty
import signal
import sys
from asyncio.subprocess import PIPE

import pymongo
import pytest
from PIL import Image

from tests.fakes.client import KEY, eventually
from tests.fakes.documents import pdf
from tests.fakes.files import Owner
from tests.fakes.ports import free_port
from tests.fakes.replies import DEFAULT_TEXT
from tests.fakes.widgets import PIE, fenced

COMMAND = (sys.executable, "-m", "breeze.cli", "chat")


@pytest.fixture
def env(client):
    return os.environ | {"API_KEY": KEY, "GATEWAY_URL": client.url, "TERM": "xterm"}


async def chat(env, *arguments, stdin=b""):
    process = await asyncio.create_subprocess_exec(
        *COMMAND, *arguments, env=env, stdin=PIPE, stdout=PIPE, stderr=PIPE
    )
    out, err = await process.communicate(stdin)
    return process.returncode, out.decode(), err.decode()


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.received = descriptor, process, b""

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    async def shows(self, text):
        """Waits for `text`, and forgets all up to its end."""

        def arrived():
            with contextlib.suppress(BlockingIOError):
                self.received += os.read(self.descriptor, 2**16)
            return text.encode() in self.received

        await eventually(arrived)
        self.received = self.received.partition(text.encode())[2]


@pytest.fixture
async def terminal(env):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    process = await asyncio.create_subprocess_exec(
        *COMMAND, env=env, stdin=theirs, stdout=theirs, stderr=theirs
    )
    yield Terminal(ours, process)
    if process.returncode is None:
        process.kill()
    await process.wait()
    os.close(ours)
    os.close(theirs)


async def test_a_pipe_gets_the_markdown_alone(env, ollama):
    ollama.script("answer", "**Paris**\x1b[2J", reasoning="Hmm.", finish="length")
    status, out, err = await chat(env, "--think", "--search", "Capital", "of", "France?")
    assert (status, out) == (0, "**Paris**[2J\n")
    assert "length limit" in err
    (call,) = ollama.seen("answer")
    assert call.body["model"] == "qwen3:8b"
    assert call.prompt.endswith("Capital of France?")


async def test_a_piped_question_goes_with_its_image(env, ollama, tmp_path):
    Image.new("RGB", (80, 60)).save(path := tmp_path / "a photo.webp")
    status, _, _ = await chat(env, "-i", str(path), stdin="¿Qué es?\r\n".encode())
    assert status == 0
    image, text = ollama.seen("answer")[0].body["messages"][-1]["content"]
    assert text["text"] == "¿Qué es?"
    data = base64.b64decode(image["image_url"]["url"].partition(",")[2])
    assert Image.open(io.BytesIO(data)).size == (80, 60)


@pytest.mark.parametrize(
    ("settings", "arguments", "cause"),
    [
        ({"API_KEY": "wrong"}, ["Hi"], "API key"),
        ({"GATEWAY_URL": f"http://127.0.0.1:{free_port()}"}, ["Hi"], "breeze up"),
        ({}, ["Hi", "-i", "missing.png"], "missing.png"),
        ({}, [], "no question"),
        ({}, ["Hi"], "before the reply was complete"),
    ],
)
async def test_a_failure_is_one_line_and_status_1(env, ollama, settings, arguments, cause):
    ollama.script("answer", "Cut", finish=None)
    status, _, err = await chat(env | settings, *arguments)
    assert status == 1
    (line,) = err.splitlines()
    assert cause in line


async def test_a_conversation_survives_a_stopped_reply_and_an_error(terminal, ollama):
    await terminal.shows("> ")
    ollama.hold(2, "One two three four")
    terminal.type("Count\n")
    await terminal.shows("One two")
    terminal.process.send_signal(signal.SIGINT)
    await terminal.shows("Stopped.")
    await eventually(lambda: ollama.seen("answer")[0].hung_up)

    ollama.script("answer", status=500)
    terminal.type("Lost\n")
    await terminal.shows("crashed")

    ollama.script("answer", fenced(PIE))
    terminal.type("/Widgets ON\nDraw\n")
    await terminal.shows("3 (75%)")
    await terminal.shows("qwen3-vl:8b-instruct")
    sent = [message["content"] for message in ollama.seen("answer")[-1].body["messages"]]
    assert sent[1:] == ["Count", "One two", "Draw"]

    terminal.type("/new\nAgain\n")
    await terminal.shows("Paris")
    assert len(ollama.seen("answer")[-1].body["messages"]) == 2
    terminal.type("/exit\n")
    assert await terminal.process.wait() == 0


async def test_a_file_goes_with_the_question_and_is_deleted_afterwards(
    stack, ollama, mongod, tmp_path
):
    owner = await Owner.start(stack, ollama, uri := mongod.uri())
    env = os.environ | {"API_KEY": KEY, "GATEWAY_URL": owner.client.url}
    (path := tmp_path / "a plan.pdf").write_bytes(pdf("The code is 4711."))
    status, out, err = await chat(env, "--file", str(path), "What is the code?")
    assert (status, out, err) == (0, f"{DEFAULT_TEXT}\n", "[1] a plan.pdf (page 1)\n")
    assert "4711" in ollama.seen("answer")[0].prompt

    (bad := tmp_path / "bad.pdf").write_text("Not a PDF")
    status, _, err = await chat(env, "-f", str(path), "-f", str(bad), "What is the code?")
    assert status == 1
    assert "bad.pdf cannot be read" in err
    with pymongo.MongoClient(uri) as client:
        assert client.get_default_database().files.count_documents({}) == 0


async def test_an_unknown_command_is_not_sent_but_a_path_is(terminal, ollama):
    await terminal.shows("> ")
    terminal.type("/fiel report.pdf\n")
    await terminal.shows("There is no command /fiel")
    terminal.type("/file missing.pdf\n")
    await terminal.shows("Cannot read missing.pdf")
    for line in ("/etc/hosts is what?", "//tmp is what?"):
        terminal.type(f"{line}\n")
        await terminal.shows("phi4-mini")
    asked = [call.body["messages"][-1]["content"] for call in ollama.seen("answer")]
    assert asked == ["/etc/hosts is what?", "/tmp is what?"]
