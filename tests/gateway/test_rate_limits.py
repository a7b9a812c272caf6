import asyncio

import limits
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.cli.launcher.programs import find_or_fetch
from breeze.gateway.rates import Counts
from breeze.gateway.settings import GatewaySettings
from tests.fakes.client import eventually
from tests.fakes.ports import free_port
from tests.fakes.processes import CACHE

HELLO = {"message": "Hi", "history": [{"role": "user", "content": "Hi"}]}


@pytest.fixture
async def orchestrator(stack, ollama):
    return await stack.orchestrator(ollama)


@pytest.fixture(scope="module")
def valkey_server():
    return find_or_fetch("valkey-server", CACHE)


@pytest.fixture
async def valkey(stack, valkey_server, monkeypatch):
    # A busy machine must not pass for an outage.
    monkeypatch.setattr("breeze.gateway.rates.SHARED_SECONDS", 20)
    port = free_port()
    return await stack.program([valkey_server, "--bind", "127.0.0.1", "--port", port], port)


async def statuses(client, count, path="/completion", **options):
    return [(await client.post(path, HELLO, **options)).status for _ in range(count)]


async def test_the_defaults_are_ten_replies_and_twenty_titles_a_minute(stack, orchestrator):
    defaults = GatewaySettings.load(api_key="key")
    client = await stack.gateway(
        orchestrator,
        rate_limit_completion=defaults.rate_limit_completion,
        rate_limit_summarize=defaults.rate_limit_summarize,
    )
    assert await statuses(client, 11) == [200] * 10 + [429]
    assert await statuses(client, 21, "/summarize") == [200] * 20 + [429]
    refused = await client.post("/completion", HELLO)
    assert refused.refusal(429)["code"] == "rate_limited"
    assert int(refused.headers["Retry-After"]) <= 60


@pytest.mark.parametrize("user", ["ada", None])
async def test_only_the_caller_past_the_limit_is_refused(stack, orchestrator, user):
    client = await stack.gateway(orchestrator, rate_limit_completion="2/minute")
    seen = []
    for number in range(4):
        headers = {"X-Forwarded-For": f"192.0.2.{number}"}
        seen += await statuses(client, 1, user=user, headers=headers)
    assert seen == [200, 200, 429, 429]
    assert await statuses(client, 2, user="bo") == [200, 200]


async def test_a_user_named_like_an_address_does_not_spend_its_allowance(stack, orchestrator):
    client = await stack.gateway(orchestrator, rate_limit_completion="1/minute")
    assert await statuses(client, 1, user="127.0.0.1") + await statuses(client, 1) == [200, 200]


async def test_a_wrong_key_spends_no_allowance(stack, orchestrator):
    client = await stack.gateway(orchestrator, rate_limit_completion="1/minute")
    assert await statuses(client, 3, user="ada", headers={"X-API-Key": "wrong"}) == [401] * 3
    assert await statuses(client, 2, user="ada") == [200, 429]


@pytest.mark.parametrize("scheme", ["valkey", "redis"])
async def test_gateways_share_one_allowance_through_valkey(stack, orchestrator, valkey, scheme):
    shared = {
        "rate_limit_storage": f"{scheme}://{valkey.address}",
        "rate_limit_completion": "5/minute",
    }
    clients = [await stack.gateway(orchestrator, **shared) for _ in range(2)]
    answers = await asyncio.gather(
        *(client.post("/completion", HELLO, user="ada") for client in clients * 6)
    )
    assert sorted(answer.status for answer in answers) == [200] * 5 + [429] * 7


@pytest.mark.parametrize("shared", [False, True])
async def test_each_of_several_rates_holds(stack, orchestrator, valkey, shared):
    client = await stack.gateway(
        orchestrator,
        rate_limit_storage=f"valkey://{valkey.address}" if shared else "memory",
        rate_limit_completion="2/day; 1/second",
    )
    assert await statuses(client, 1) == [200]

    async def answer_if(condition):
        answer = await client.post("/completion", HELLO)
        return condition(answer) and answer

    # What the short window refuses does not use up the long one.
    await eventually(lambda: answer_if(lambda answer: answer.status == 200))
    refused = await eventually(lambda: answer_if(lambda answer: "day" in answer.text))
    assert int(refused.headers["Retry-After"]) > 80_000


async def test_a_gateway_counts_alone_once_valkey_has_died(stack, orchestrator, valkey):
    client = await stack.gateway(
        orchestrator,
        rate_limit_storage=f"valkey://{valkey.address}",
        rate_limit_completion="2/minute",
    )
    assert await statuses(client, 1, user="ada") == [200]
    valkey.kill()
    assert await statuses(client, 3, user="bo") == [200, 200, 429]


async def test_a_gateway_starts_while_valkey_is_down(stack, orchestrator):
    client = await stack.gateway(
        orchestrator,
        rate_limit_storage=f"valkey://127.0.0.1:{free_port()}",
        rate_limit_completion="1/minute",
    )
    assert await statuses(client, 2) == [200, 429]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([0, 1, 20, 59, 60, 130]))))
def test_each_caller_has_its_own_window_however_the_requests_fall(requests):
    counts, allowed, now = Counts(limits.parse("2/minute")), {}, 0
    for caller, pause in requests:
        now += pause
        times = allowed.setdefault(caller, [])
        if times and now >= times[0] + 60:
            times.clear()
        assert counts.spend(caller, now) == (times[0] + 60 - now if len(times) >= 2 else None)
        times.append(now)
