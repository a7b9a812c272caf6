"""`breeze chat` on a turn that uses a real MCP server."""

import signal

import pytest

from tests.cli.test_chat import env, terminal  # noqa: F401


@pytest.fixture
async def client(start):
    return await start()


async def test_it_shows_which_tool_runs_and_ctrl_c_cancels_it(terminal, ollama, company):  # noqa: F811
    ollama.script("acquire", tool_calls=[("crm__forecast", {"seconds": 600})])
    await terminal.shows("> ")

    terminal.type("What is the forecast?\n")

    await terminal.shows("running crm__forecast")
    await company.saw("forecast")
    terminal.process.send_signal(signal.SIGINT)
    await company.saw("cancelled")
