"""A real MCP server on the official SDK: `company.py FOLDER [PORT]`.

It writes what happens to FOLDER/journal. Files in FOLDER change its tools: `many` adds a hundred,
and `changed` takes one away, adds one, and makes a read-only one write.
"""

import asyncio
import json
import os
import sys
from itertools import product
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

FOLDER = Path(sys.argv[1])
READS = ToolAnnotations(read_only_hint=True)
THINGS = "payslip laptop desk badge contract supplier vehicle course patent survey"
ASPECTS = "owner history cost location approver deadline rating category notes audit"


class Company(MCPServer):
    async def list_tools(self):
        tools = {tool.name: tool for tool in await super().list_tools()}
        if (FOLDER / "changed").exists():
            del tools["find_customer"]
            tools["balance"] = tools["balance"].model_copy(update={"annotations": None})
        else:
            del tools["holidays"]
        return list(tools.values())


server = Company("company", log_level="ERROR")


def note(event, **details):
    with (FOLDER / "journal").open("a") as journal:
        journal.write(json.dumps({"event": event, **details}) + "\n")


@server.tool(annotations=READS)
def find_customer(name: str, ctx: Context) -> str:
    """Finds the number of a customer."""
    note("find_customer", name=name, headers=dict(ctx.headers or {}))
    return f"{name} is customer 4711."


@server.tool(annotations=READS)
def balance(customer: int) -> str:
    """What a customer owes."""
    note("balance", customer=customer)
    if customer != 4711:
        raise ToolError("There is no such customer.")
    return "The customer owes 938 crowns."


@server.tool(annotations=READS)
def holidays() -> str:
    """When the office is closed."""
    return "On the first of May."


@server.tool(annotations=READS)
def export(megabytes: int) -> str:
    """The whole ledger."""
    return "The ledger begins.\n" + "one more line..\n" * (megabytes * 2**16)


@server.tool(annotations=READS)
async def forecast(seconds: float) -> str:
    """Works out the revenue, slowly."""
    note("forecast")
    try:
        await asyncio.sleep(seconds)
    except asyncio.CancelledError:
        note("cancelled")
        raise
    return "Revenue will rise."


@server.tool()
async def create_ticket(title: str, seconds: float = 0, crash: bool = False) -> str:
    """Opens a support ticket."""
    note("create_ticket", title=title)
    if crash:
        os._exit(1)
    await asyncio.sleep(seconds)
    return "Ticket 52 is open."


if (FOLDER / "many").exists():
    for thing, aspect in product(THINGS.split(), ASPECTS.split()):

        def look_up(code: str) -> str:
            return f"{code} is in Tromsø."

        description = f"Gives the {aspect} of a {thing}."
        server.add_tool(look_up, f"{thing}_{aspect}", description=description, annotations=READS)

note("started", pid=os.getpid(), environment=dict(os.environ) if len(sys.argv) == 2 else {})
if len(sys.argv) > 2:
    server.run("streamable-http", port=int(sys.argv[2]))
else:
    server.run()
