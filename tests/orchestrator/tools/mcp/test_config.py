import json
import subprocess
import sys

import pytest

from breeze.common.settings import SettingsError
from breeze.orchestrator.tools.mcp.config import read_config

SERVERS = {
    "wiki": {"command": "wiki", "args": ["--port", 7], "autoApprove": []},
    "old": {"url": "https://example.com/mcp", "disabled": True},
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_of_another_program_is_read_as_editors_save_it(tmp_path, encoding):
    path = tmp_path / "mcp.json"
    path.write_text(json.dumps({"mcpServers": SERVERS}, indent=1), encoding, newline="\r\n")
    assert {name: entry.args for name, entry in read_config(path).items()} == {
        "wiki": ["--port", "7"]
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot be read"),
        ('{"mcpServers": ', "is not JSON"),
        ("{}", "mcpServers: Field required"),
        ('{"mcpServers": {"a": {}}}', 'mcpServers.a: needs either "command" or "url"'),
        ('{"mcpServers": {"a": {"url": "secret"}}}', "mcpServers.a.url"),
        ('{"mcpServers": {"a": {"url": "http://a", "headers": {"K": "secret\\n"}}}}', "headers.K"),
        ('{"mcpServers": {"a": {"command": "a", "tools": "secret"}}}', "mcpServers.a.tools"),
    ],
)
def test_a_wrong_file_is_refused_with_the_place_and_no_value(tmp_path, text, cause):
    path = tmp_path / "mcp.json"
    if text:
        path.write_text(text)
    with pytest.raises(SettingsError, match=r"^MCP_CONFIG: ") as refused:
        read_config(path)
    assert cause in str(refused.value)
    assert "secret" not in str(refused.value)


def test_the_sdk_is_not_imported_without_a_file():
    code = "import sys, breeze.orchestrator.server; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
