import asyncio

import psutil
import pytest

from breeze.common.worker import JobFailed
from breeze.common.worker_pool import WorkerPool
from tests.fakes.client import eventually


@pytest.fixture
async def pool():
    pool = WorkerPool(1, idle_seconds=0.5)
    yield pool
    await pool.close()


def evaluate(pool, expression):
    return pool.run("builtins:eval", [f"[os := __import__('os'), {expression}][1]"])


async def test_jobs_share_a_child_which_ends_when_idle(pool):
    first, second = await asyncio.gather(*(evaluate(pool, "os.getpid()") for _ in range(2)))
    assert first == second != psutil.Process().pid
    await eventually(lambda: not psutil.pid_exists(first))


async def test_large_data_arrives_whole_whatever_a_job_prints(pool):
    text = "北京" * 400_000
    await evaluate(pool, "os.write(1, b'noise')")
    assert await pool.run("builtins:str", [text, "", b"!"], "utf-8") == text + "!"


async def test_a_crash_fails_its_job_alone(pool):
    with pytest.raises(JobFailed):
        await evaluate(pool, "os._exit(1)")
    assert await evaluate(pool, "1 + 1") == 2


async def test_cancelling_a_job_ends_its_child_and_frees_the_slot(pool):
    pid = await evaluate(pool, "os.getpid()")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(evaluate(pool, "__import__('time').sleep(600)"), 0.1)
    await eventually(lambda: not psutil.pid_exists(pid))
    assert await evaluate(pool, "1 + 1") == 2
