import asyncio

import psutil
import pytest

from breeze.common.errors import Unavailable
from breeze.common.workers.child import JobFailed, JobTooLarge
from breeze.common.workers.pool import WorkerPool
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


async def test_a_child_that_is_killed_is_the_servers_fault(pool):
    with pytest.raises(Unavailable, match="Try again"):
        await evaluate(pool, "os.kill(os.getpid(), 9)")


async def test_a_job_is_held_to_its_memory_and_its_time(pool):
    with pytest.raises(JobTooLarge, match="2,048 MiB"):
        await evaluate(pool, "len(bytearray(3 * 2**30))")
    with pytest.raises(JobTooLarge, match=r"0\.1 seconds"):
        await pool.run("builtins:eval", ["__import__('time').sleep(600)"], seconds=0.1)
    assert await evaluate(pool, "1 + 1") == 2


async def test_one_users_many_jobs_do_not_hold_up_anothers(pool):
    order = []

    async def job(user):
        await pool.run("builtins:len", [b"x"], user=user)
        order.append(user)

    await asyncio.gather(*(job("many") for _ in range(20)), job("one"))
    assert order.index("one") == 1
