import asyncio

import pytest
from ddgs.engines import ENGINES

from breeze.orchestrator.fetching.fetcher import new_session
from breeze.orchestrator.fetching.proxy import Proxy
from breeze.orchestrator.tools.web import ddgs as keyless
from breeze.orchestrator.tools.web.providers import Client, Searxng
from breeze.orchestrator.tools.web.search import CACHE_SECONDS, PAUSE_SECONDS, Search, SearchFailed
from tests.fakes.client import eventually
from tests.fakes.search import TAVILY_KEY, result
from tests.fakes.site import article, content, endless, hang, redirect, status
from tests.fakes.web import gather

FAULTS = {
    "403": status(403),
    "429": status(429),
    "432": status(432),
    "redirect": redirect("/elsewhere"),
    "html": content("<html>Are you a robot?</html>"),
    "wrong shape": content('{"results": 7}', "application/json"),
    "too deep": content("[" * 100_000, "application/json"),
    "endless": endless,
    "hang": hang,
}


def titles(findings):
    return [page.title for page in findings.pages]


async def test_providers_are_those_configured_and_the_keyless_one_must_be_named(make_web, site):
    both = {"tavily_api_key": "key", "tavily_base_url": site.url, "searxng_url": site.url}
    assert make_web().providers == []
    assert make_web(**both).providers == ["tavily", "searxng"]
    assert make_web(**both, search_providers="DDGS, searxng,ddgs").providers == ["ddgs", "searxng"]


async def test_only_the_first_provider_is_asked_when_it_answers(make_web, tavily, searxng):
    findings = await gather(make_web(**tavily.settings | searxng.settings), "word " * 200)
    assert (titles(findings), findings.warnings) == (["Result 1", "Result 2"], [])
    assert (len(tavily.queries), searxng.queries) == (1, [])


@pytest.mark.parametrize("fault", [*FAULTS, "no results"])
async def test_the_next_provider_answers_when_one_fails(make_web, tavily, searxng, fault):
    tavily.fault, tavily.results = FAULTS.get(fault), []
    web = make_web(2 if fault == "hang" else 20, **tavily.settings | searxng.settings)
    findings = await gather(web, "weather")
    assert (titles(findings), findings.warnings) == (["Result 1", "Result 2"], [])
    assert len(tavily.visits) == 1


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_failed_search_is_a_warning_without_an_address_or_key(make_web, tavily, fault):
    tavily.fault = FAULTS[fault]
    findings = await gather(make_web(0.2 if fault == "hang" else 20, **tavily.settings), "a", "b")
    (warning,) = findings.warnings
    assert (warning.code, findings.pages) == ("search_failed", [])
    assert "tavily" in warning.hint
    assert not any(secret in str(warning) for secret in ("127.0.0.1", TAVILY_KEY))


async def test_a_refusal_names_its_cure(make_web, tavily, searxng):
    searxng.fault = status(403)
    web = make_web(**tavily.settings | {"tavily_api_key": "wrong"} | searxng.settings)
    (warning,) = (await gather(web, "weather")).warnings
    assert "TAVILY_API_KEY" in warning.hint
    assert "search.formats" in warning.hint


async def test_finding_nothing_is_told_apart_from_failing(make_web, searxng):
    searxng.results = []
    findings = await gather(make_web(**searxng.settings), "weather")
    assert ([each.code for each in findings.warnings], findings.pages) == (["search_empty"], [])


async def test_a_query_reaches_searxng_as_text(make_web, searxng):
    await gather(make_web(**searxng.settings), "!!g  :fr C++ &format=csv\n北京 a!b")
    assert searxng.queries == ["g fr C++ &format=csv 北京 a!b"]


async def test_odd_results_do_not_spoil_the_good_ones(make_web, searxng):
    searxng.results = [
        None,
        result(1, url="javascript:alert(1)"),
        result(2, url=7),
        result(3, title=None),
        result(4, "half \ud83d a pair\0", title=" Two\nlines\ud83d"),
    ]
    pages = (await gather(make_web(**searxng.settings), "weather")).pages
    assert [(page.title, page.text) for page in pages] == [
        ("https://site3.example/page", "The text of result 3."),
        ("Two lines", "half  a pair"),
    ]


async def test_pages_come_first_then_results_by_rank_without_duplicates(make_web, searxng, site):
    url = site.serve("/", article("Mine", "The whole text."))
    searxng.results = {
        "a": [result(1), result(2), result(9, url=f"{url}#top")],
        "b": [result(3), result(8, url="http://www.site1.example/page/?utm_source=x")],
    }
    findings = await gather(make_web(**searxng.settings), "b", "a", urls=[url])
    assert titles(findings) == ["Mine", "Result 3", "Result 1", "Result 2"]
    assert findings.pages[0].text == "The whole text."
    assert (len(site.visits), sorted(searxng.queries)) == (1, ["a", "b"])


async def test_tools_run_together_and_all_close_when_cancelled(make_web, searxng, site):
    searxng.fault = hang
    web = make_web(**searxng.settings)
    task = asyncio.create_task(gather(web, "a", "b", urls=[site.serve("/", hang)]))
    await eventually(lambda: [each.open for each in searxng.visits + site.visits] == [True] * 3)
    task.cancel()
    await eventually(lambda: not any(each.open for each in searxng.visits + site.visits), 5)


async def test_a_page_that_hangs_does_not_cost_the_search_results(make_web, searxng, site):
    findings = await gather(make_web(1, **searxng.settings), "a", urls=[site.serve("/", hang)])
    assert titles(findings) == ["Result 1", "Result 2"]
    assert [each.code for each in findings.warnings] == ["fetch_failed"]


async def test_an_endless_page_is_read_as_far_as_the_limit(make_web, site):
    findings = await gather(make_web(), urls=[site.serve("/", endless)])
    assert findings.pages[0].text.startswith("and so on.")
    assert [each.code for each in findings.warnings] == ["page_cut"]


@pytest.fixture
async def search(searxng):
    async with new_session() as session:
        search = Search([Searxng(Client(session, Proxy()), searxng.url)], clock=lambda: search.now)
        search.now = 0
        yield search


async def test_an_answer_is_remembered_for_a_while(search, searxng):
    assert await search.find("Weather", "ann", 20) == await search.find("weather", "ann", 20)
    search.now += CACHE_SECONDS
    await search.find("WEATHER", "ann", 20)
    assert searxng.queries == ["Weather", "WEATHER"]


@pytest.mark.parametrize(("code", "asked"), [(500, 3), (400, 5)])
async def test_a_provider_that_keeps_failing_is_paused_then_tried(search, searxng, code, asked):
    searxng.fault = status(code)
    for _ in range(5):
        with pytest.raises(SearchFailed):
            await search.find("weather", "ann", 20)
    assert len(searxng.queries) == asked
    searxng.fault = None
    search.now += PAUSE_SECONDS
    assert await search.find("weather", "ann", 20)


async def test_the_keyless_library_reads_an_engines_results(site, monkeypatch):
    engine = ENGINES["text"]["duckduckgo"]
    page = '<div class="body"><h2>Rain</h2><a href="https://a.example/">It rains.</a></div>'
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": engine})
    monkeypatch.setattr(engine, "search_url", site.serve("/", content(f"<html>{page}</html>")))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    found = await asyncio.to_thread(keyless.search, b"weather", 5, None)
    assert found == [{"title": "Rain", "url": "https://a.example/", "content": "It rains."}]


async def test_a_keyless_search_that_is_refused_falls_to_the_next(
    make_web, site, searxng, monkeypatch
):
    # Every engine goes through this proxy, which lets nothing out.
    monkeypatch.setenv("DDGS_PROXY", site.url)
    monkeypatch.setenv("NO_PROXY", "")
    findings = await gather(make_web(search_providers="ddgs,searxng", **searxng.settings), "rain")
    assert titles(findings) == ["Result 1", "Result 2"]
    assert site.connections > 0


@pytest.mark.parametrize(
    "path", ["/search?q=<query>", "/search?q=%s&format=html", "/search/", "/?q={query}", "/search?"]
)
async def test_searxngs_url_may_be_written_as_other_apps_want_it(make_web, searxng, path):
    await gather(make_web(**searxng.settings | {"searxng_url": searxng.url + path}), "a&b")
    assert [visit.query for visit in searxng.visits] == [{"q": "a&b", "format": "json"}]


async def test_further_parameters_of_searxngs_url_are_kept(make_web, searxng):
    url = f"{searxng.url}/search?q=<query>&language=de"
    await gather(make_web(**searxng.settings | {"searxng_url": url}), "a")
    assert searxng.visits[0].query["language"] == "de"


async def test_a_result_has_its_date(make_web, searxng):
    searxng.results = [
        result(1, publishedDate="2026-03-04T23:00:00+02:00"),
        result(2, published_date="Thu, 05 Mar 2026 10:00:00 GMT"),
        result(3, publishedDate="03/04/2026"),
        result(4, publishedDate=None),
    ]
    pages = (await gather(make_web(**searxng.settings), "a")).pages
    assert [page.date for page in pages] == ["2026-03-04", "2026-03-05", "", ""]


async def test_answers_and_infoboxes_are_evidence(make_web, searxng):
    facts = [{"label": "People", "value": "134,000"}, {"label": "Map", "image": {}}]
    searxng.results = []
    searxng.extras = {
        "answers": ["2 + 2 = 4", {"url": None, "translations": [{"text": "Brücke"}]}],
        "infoboxes": [
            {
                "infobox": "Bern",
                "id": "https://a.example/",
                "content": "a < b",
                "attributes": facts,
            },
            {"infobox": "Lake", "content": "<p>10<sup>6</sup> l</p>", "urls": [result(1)]},
        ],
        "unresponsive_engines": [["brave", "timeout"]],
    }
    findings = await gather(make_web(**searxng.settings), "a")
    assert [(page.url, page.text) for page in findings.pages] == [
        ("", "2 + 2 = 4"),
        ("", '{"translations": [{"text": "Brücke"}]}'),
        ("https://a.example/", "a < b\nPeople: 134,000"),
        (result(1)["url"], "10⁶ l"),
    ]
    assert findings.warnings == []


async def test_an_infobox_is_evidence_without_a_list_of_results(make_web, searxng):
    searxng.fault = content('{"infoboxes": [{"infobox": "Bern", "content": "A city."}]}')
    (page,) = (await gather(make_web(**searxng.settings), "a")).pages
    assert (page.title, page.text) == ("Bern", "A city.")


async def test_an_answer_and_a_result_from_one_page_are_both_kept(make_web, searxng):
    searxng.extras = {"answers": [{"answer": "At 9.", "url": result(2)["url"]}]}
    first, _ = (await gather(make_web(**searxng.settings), "a")).pages
    assert (first.title, first.text) == ("Result 2", "At 9.\nThe text of result 2.")


async def test_nothing_from_engines_that_failed_is_a_failure(make_web, searxng, caplog):
    searxng.results, searxng.extras = [], {"unresponsive_engines": [["brave", "CAPTCHA"]]}
    web = make_web(**searxng.settings)
    for _ in range(4):
        (warning,) = (await gather(web, "a")).warnings
        assert (warning.code, "brave: CAPTCHA" in warning.hint) == ("search_failed", True)
    assert "brave: CAPTCHA" in caplog.records[-1].reason


async def test_one_users_searches_and_pages_leave_room_for_anothers(make_web, searxng, site):
    web, slow = make_web(**searxng.settings), site.serve("/slow", hang)
    searxng.fault = hang
    flood = asyncio.gather(*(gather(web, f"q{n}", urls=[slow]) for n in range(150)))
    await eventually(lambda: (len(searxng.visits), len(site.visits)) == (4, 3))
    searxng.fault = None
    mine = site.serve("/", article("Mine", "Text."))
    assert titles(await gather(web, "a", urls=[mine], user="bo")) == [
        "Mine",
        "Result 1",
        "Result 2",
    ]
    flood.cancel()
    await asyncio.gather(flood, return_exceptions=True)
    await eventually(lambda: not any(each.open for each in searxng.visits + site.visits))
    assert (len(searxng.visits), len(site.visits)) == (5, 4)
    assert titles(await gather(web, "b", urls=[mine])) == ["Mine", "Result 1", "Result 2"]
