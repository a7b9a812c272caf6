import json
import stat

import psutil

from tests.cli.launch import alive, breeze_up, run
from tests.fakes.client import Client, eventually

USER = {"name": "Test", "email": "test@example.com", "password": "correct-horse-9"}


async def pasted(up):
    """The events that the printed curl line shows."""
    _, output = await run("sh", "-c", f"{up.curl} --silent")
    return [json.loads(line) for line in output.splitlines()]


async def test_up_runs_everything_revives_it_and_keeps_its_data(tmp_path, small_model):
    settings = small_model | {"ollama_listen": ":0", "home": tmp_path, "llama_arg_cache_ram": 99}
    key_file = tmp_path / "my home/api-key"

    async with breeze_up(tmp_path, **settings) as up:
        key = key_file.read_text().strip()
        assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
        assert key not in up.output
        events = await pasted(up)
        assert events[-1]["type"] == "done"
        assert "".join(event["content"] for event in events).strip()

        (mongod,) = (process for process in up.family if process.name() == "mongod")
        assert mongod.net_connections("inet") == []
        for process in up.family:
            for socket in process.net_connections("inet"):
                if socket.status == psutil.CONN_LISTEN:
                    assert socket.laddr.ip.endswith("127.0.0.1")

        told = up.child("serve").environ()
        assert int(told["OLLAMA_CONTEXT_LENGTH"]) >= 8192
        assert (told["OLLAMA_MAX_LOADED_MODELS"], told["LLAMA_ARG_CACHE_RAM"]) == ("5", "99")

        runners = up.child("serve").children()
        for process in (up.child("serve"), up.child("orchestrator"), mongod):
            process.kill()
        await eventually(lambda: up.output.count("Restarted") == 3)
        assert runners
        assert not any(map(alive, runners))
        async with Client(up.url, key) as client:

            async def registered():
                return (await client.post("/users", USER)).status == 201

            await eventually(registered, 60)
            await eventually(client.is_ready, 60)
        assert (await pasted(up))[-1]["type"] == "done"

        family = up.family
        assert await up.stop() == 0
        assert not any(map(alive, family))

    async with breeze_up(tmp_path, **settings) as up:
        async with Client(up.url, key) as client:
            assert (await client.post("/users/verify", USER)).status == 200
        family = up.family
        up.kill()
        await eventually(lambda: not any(map(alive, family)))
