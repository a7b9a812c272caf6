import gzip

import pytest

from breeze.orchestrator.fetching.fetcher import MAX_REDIRECTS, Fetcher, FetchFailed
from tests.fakes.site import OTHER_HOST, Site, content, endless, redirect, status


def get(fetcher, url):
    return fetcher.get(url, 100_000, accept="*/*")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"])
async def test_by_default_no_spelling_of_loopback_is_connected_to(site, host):
    fetcher = Fetcher([])
    with pytest.raises(FetchFailed, match=r"not public|not valid"):
        await get(fetcher, f"http://{host}:{site.port}/")
    await fetcher.close()
    assert site.connections == 0


async def test_a_redirect_to_an_address_that_is_not_allowed_makes_no_connection(fetcher, site):
    async with Site(OTHER_HOST) as private:
        url = site.serve("/", redirect(private.serve("/secret", content("secret"))))
        with pytest.raises(FetchFailed, match="not public") as raised:
            await get(fetcher, url)
    assert (site.connections, private.connections) == (1, 0)
    assert OTHER_HOST not in str(raised.value)
    assert "FETCH_ALLOWED_NETWORKS" in raised.value.hint


async def test_redirects_are_followed_up_to_the_limit(fetcher, site):
    site.serve("/0", content("end"))
    urls = [site.serve(f"/{hops + 1}", redirect(f"/{hops}")) for hops in range(MAX_REDIRECTS + 1)]
    assert (await get(fetcher, urls[-2])).body == b"end"
    with pytest.raises(FetchFailed, match="redirects more than 5"):
        await get(fetcher, urls[-1])


@pytest.mark.parametrize(
    ("handler", "reason"),
    [
        (status(404), "status 404"),
        (status(302), "status 302"),
        (redirect("file:///nothing"), "other than a web address"),
        (content("not gzip", Content_Encoding="gzip"), "broken"),
    ],
)
async def test_a_failure_gives_its_reason(fetcher, site, handler, reason):
    with pytest.raises(FetchFailed, match=reason):
        await get(fetcher, site.serve("/", handler))


@pytest.mark.parametrize("url", ["http://", "http://[", "http://127.0.0.1:port/"])
async def test_a_malformed_url_is_refused(fetcher, url):
    with pytest.raises(FetchFailed, match="not valid"):
        await get(fetcher, url)


async def test_a_body_is_cut_at_the_limit_after_decompression(fetcher, site):
    bomb = content(gzip.compress(bytes(20 * 2**20)), Content_Encoding="gzip")
    for handler, cut in ((endless, True), (bomb, True), (content(bytes(100_000)), False)):
        download = await get(fetcher, site.serve("/", handler))
        assert (len(download.body), download.cut) == (100_000, cut)


async def test_one_users_cookie_is_not_sent_for_the_next(fetcher, site):
    site.serve("/", content("hello", Set_Cookie="session=1"))
    for _ in range(2):
        await get(fetcher, f"http://localhost:{site.port}/")
    assert "Cookie" not in site.visits[1].headers


async def test_a_proxy_from_the_environment_is_not_used(fetcher, site, monkeypatch):
    async with Site() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert (await get(fetcher, site.serve("/", content("direct")))).body == b"direct"
    assert proxy.connections == 0
