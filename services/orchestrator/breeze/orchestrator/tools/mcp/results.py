"""Calls an MCP tool, and turns whatever comes of it into evidence."""

import json
from dataclasses import replace

from mcp import types
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.servers.protocol import Json
from breeze.orchestrator.tools.mcp.connection import Connection, NotSent, is_read_only
from breeze.orchestrator.tools.running import failure, result_page
from breeze.orchestrator.tools.tool import Result
from breeze.v1.chat_pb2 import Warning

MAX_CHARACTERS = 100_000
MAX_ERROR_CHARACTERS = 1000
STATUS_HINT = "Run `breeze status` to see the tool servers."


def full_name(server: Connection, tool: types.Tool) -> str:
    return f"{server.name}__{tool.name}"


async def call(server: Connection, tool: types.Tool, arguments: Json, turn: Turn) -> Result:
    name = full_name(server, tool)
    doubt = "" if is_read_only(tool) else ", and may or may not have done its work"
    try:
        answer = await server.call(tool, arguments, turn.question.user_id)
    except NotSent as error:
        cause = f"was not run: {error}"
        return failure(name, arguments, cause, code="tool_unavailable", hint=STATUS_HINT)
    except TimeoutError:
        hint = "TOOL_TIMEOUT_SECONDS is how long a call may take."
        return failure(name, arguments, f"took too long{doubt}", code="tool_timeout", hint=hint)
    except ConnectionClosedError:
        return failure(name, arguments, f"lost its connection{doubt}", hint=STATUS_HINT)
    except MCPError as error:
        return _error(name, arguments, error.message)
    text = _text(answer)
    if answer.is_error:
        return _error(name, arguments, text)
    if len(text) <= MAX_CHARACTERS:
        return Result([result_page(name, arguments, text)])
    cut = f"The result of the tool {name} was too long, and only a part of it was used."
    page = result_page(name, arguments, f"({cut})\n{text[:MAX_CHARACTERS]}")
    return Result([page], [Warning(code="tool_result_cut", message=cut)])


def _error(name: str, arguments: Json, text: str) -> Result:
    """The server's own words go to the model, as evidence, and not into a warning."""
    page = result_page(name, arguments, f"The call failed: {text[:MAX_ERROR_CHARACTERS]}")
    return replace(failure(name, arguments, "reported an error"), pages=[page])


def _text(answer: types.CallToolResult) -> str:
    parts = [_part(block) for block in answer.content]
    if not parts and answer.structured_content is not None:
        parts = [json.dumps(answer.structured_content, ensure_ascii=False)]
    return "\n".join(parts).strip() or "(The call succeeded, and gave nothing back.)"


def _part(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"(Content of the kind {block.type}, which cannot be shown.)"
