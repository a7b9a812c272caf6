import json
import subprocess
import sys

SERVICE = """
import asyncio, contextlib, signal
from breeze.common.running.process import run_service
from breeze.common.settings import ServiceSettings

async def fail(text):
    raise ValueError(text)

@contextlib.asynccontextmanager
async def serving(settings):
    asyncio.create_task(fail("what a user wrote"))
    await asyncio.sleep(0)
    signal.raise_signal(signal.SIGTERM)
    yield

run_service("test", serving, ServiceSettings.load(api_key="k"))
"""


def test_a_task_that_fails_unheard_is_logged_without_its_text():
    log = subprocess.run([sys.executable, "-c", SERVICE], capture_output=True, check=True).stderr
    assert json.loads(log)["exception"] == "ValueError"
    assert b"what a user wrote" not in log
