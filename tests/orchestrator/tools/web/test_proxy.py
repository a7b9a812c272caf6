"""A Site stands in for the proxy: it answers in place of the host that it is asked for."""

from ipaddress import ip_network

import pytest
from yarl import URL

from breeze.orchestrator.fetching.fetcher import Fetcher, FetchFailed
from breeze.orchestrator.fetching.proxy import Proxy, pinned
from tests.fakes.site import ALLOWED, OTHER_HOST, Site, article, content, redirect
from tests.fakes.web import gather

LOOPBACK = [ip_network(ALLOWED), ip_network("::1/128")]


@pytest.fixture
async def proxy():
    async with Site() as proxy:
        yield proxy


@pytest.fixture
def get(stack, proxy):
    async def get(url, allowed=LOOPBACK, bypass=()):
        fetcher = Fetcher(allowed, Proxy(proxy.url.replace("//", "//ann:word@"), bypass))
        stack.push_async_callback(fetcher.close)
        return await fetcher.get(url, 1000, accept="*/*")

    return get


async def test_the_proxy_is_asked_for_the_address_that_was_checked(get, proxy, site):
    async def echo(request, visit):
        return await content(request.raw_path)(request, visit)

    proxy.serve("/a", echo)
    download = await get(f"http://localhost:{site.port}/a")
    assert download.body.decode() == f"http://127.0.0.1:{site.port}/a"
    assert proxy.visits[0].headers["Host"] == f"localhost:{site.port}"
    assert proxy.visits[0].headers["Proxy-Authorization"] == "Basic YW5uOndvcmQ="
    assert site.connections == 0


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"])
async def test_the_proxy_is_never_asked_for_a_private_address(get, proxy, site, scheme, host):
    with pytest.raises(FetchFailed, match="not public"):
        await get(f"{scheme}://{host}:{site.port}/", allowed=[])
    assert proxy.connections == 0


async def test_nor_after_a_redirect(get, proxy, site):
    async with Site(OTHER_HOST) as private:
        proxy.serve("/a", redirect(private.url))
        with pytest.raises(FetchFailed, match="not public"):
            await get(f"{site.url}/a", allowed=LOOPBACK[:1])
    assert len(proxy.visits) == 1


async def test_a_refused_tunnel_names_the_setting_and_not_the_password(get, proxy, site):
    with pytest.raises(FetchFailed, match="could not be reached") as raised:
        await get(f"https://localhost:{site.port}/")
    assert (proxy.visits[0].method, site.connections) == ("CONNECT", 0)
    assert "WEB_PROXY" in raised.value.hint
    assert "word" not in raised.value.hint


async def test_a_host_that_bypasses_the_proxy_is_still_checked(get, proxy, site):
    url = site.serve("/", content("direct"))
    assert (await get(url, bypass=["127.0.0.1"])).body == b"direct"
    with pytest.raises(FetchFailed, match="not public"):
        await get(url, allowed=[], bypass=["127.0.0.1"])
    assert proxy.connections == 0


def test_a_name_is_only_ever_sent_with_tls():
    def asked(url):
        return [str(each) for each in pinned(URL(url), "192.0.2.1")]

    assert asked("https://a.example/x?y") == ["https://a.example/x?y"]
    assert asked("http://a.example:80/x?y") == ["https://a.example/x?y", "http://192.0.2.1/x?y"]
    assert asked("http://a.example:81/x") == ["http://192.0.2.1:81/x"]


def test_a_bypass_covers_subdomains_and_no_look_alikes():
    proxy = Proxy("http://proxy", ["a.example", "*.b.example"])
    hosts = ["A.example", "x.a.example", "x.b.example", "xa.example"]
    assert [bool(proxy.to(URL(f"http://{host}"))) for host in hosts] == [False, False, False, True]


async def test_a_turn_searches_and_reads_through_the_proxy(
    stack, ollama, searxng, site, monkeypatch
):
    monkeypatch.delenv("SEARCH_READ_PAGES")
    searxng.results = [{"title": "Ferry", "url": f"{site.url}/ferry", "content": "Times"}]
    searxng.serve("/ferry", article("Ferry", "It leaves at 9."))
    client = await stack.breeze(
        ollama, searxng_url=site.url, web_proxy=searxng.url, fetch_allowed_networks=ALLOWED
    )
    ollama.script("acquire", tool_calls=[("web_search", {"query": "ferry"})])
    await client.chat("Search for the ferry times today.")
    assert "It leaves at 9." in ollama.seen("answer")[0].body["messages"][-1]["content"]
    assert ([visit.path for visit in searxng.visits], site.connections) == (
        ["/search", "/ferry"],
        0,
    )


async def test_the_keyless_provider_uses_the_proxy(make_web, proxy, monkeypatch):
    # Both name this proxy, which lets nothing out. Only the setting has a login.
    monkeypatch.setenv("DDGS_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", "")
    web = make_web(search_providers="ddgs", web_proxy=proxy.url.replace("//", "//ann:word@"))
    assert [each.code for each in (await gather(web, "rain")).warnings] == ["search_failed"]
    assert "Proxy-Authorization" in proxy.visits[0].headers
