"""Starts tests/fakes/company.py, and reads what it noted."""

import json
import os
import signal
import sys

from tests.fakes.client import eventually
from tests.fakes.ports import free_port
from tests.fakes.processes import ROOT


class ToolServer:
    def __init__(self, stack, transport="stdio"):
        self.stack, self.transport = stack, transport
        self.folder = stack.folder / "company"
        self.folder.mkdir()
        self.process = None

    async def settings(self, **entry):
        """The orchestrator's settings, with `entry` added to the server's own."""
        command = [sys.executable, "-P", str(ROOT / "tests/fakes/company.py"), str(self.folder)]
        if self.transport == "stdio":
            entry = {"command": command[0], "args": command[1:]} | entry
        else:
            port = free_port()
            self.process = await self.stack.program([*command, port], port)
            entry = {"url": f"http://127.0.0.1:{port}/mcp"} | entry
        path = self.folder / "mcp.json"
        path.write_text(json.dumps({"mcpServers": {"crm": entry}}))
        return {"mcp_config": path}

    def seen(self, event):
        journal = self.folder / "journal"
        lines = journal.read_text().splitlines() if journal.exists() else []
        return [each for each in map(json.loads, lines) if each["event"] == event]

    async def saw(self, event):
        await eventually(lambda: self.seen(event))

    def signal(self, number=signal.SIGKILL):
        os.kill(self.seen("started")[-1]["pid"], number)
