import pytest

from tests.fakes.documents import pdf
from tests.fakes.search import result
from tests.fakes.site import OTHER_HOST, Site, article, content, hang, redirect, status
from tests.fakes.web import gather


def refresh(target):
    return content(f'<meta http-equiv="refresh" content="0;url={target}">Redirecting...')


async def test_refreshes_are_followed_from_where_a_redirect_led(make_web, site):
    url = site.serve("/", redirect("/docs/a"))
    site.serve("/docs/a", refresh("b"))
    site.serve("/docs/b", content("Wait", Refresh="0; url=c"))
    site.serve("/docs/c", article("Guide", "The text."))
    (page,) = (await gather(make_web(), urls=[url])).pages
    assert (page.title, page.url, page.text) == ("Guide", url, "The text.")


async def test_a_refresh_passes_the_address_check_and_cannot_loop(make_web, site):
    async with Site(OTHER_HOST) as private:
        site.serve("/b", refresh("/a"))
        targets = {"/": private.url, "/a": "/b", "/file": "file:///nothing"}
        urls = [site.serve(path, refresh(target)) for path, target in targets.items()]
        findings = await gather(make_web(), urls=urls)
    assert (findings.pages, private.connections) == ([], 0)
    reasons = ["not public", "more than 5 times", "other than a web address"]
    assert all(r in each.message for r, each in zip(reasons, findings.warnings, strict=True))


async def test_a_linked_pdf_is_read(make_web, site):
    url = site.serve(
        "/a.pdf", content(pdf("Ferries leave at 9.", "Back at 17."), "application/pdf")
    )
    (page,) = (await gather(make_web(), urls=[url])).pages
    assert page.text.split("\n\n") == ["Ferries leave at 9.", "Back at 17."]


@pytest.mark.parametrize(("path", "title"), [("/a/北京", "City"), ("/a/这篇文章", "Index")])
async def test_words_after_a_last_slash_are_tried_as_a_name_first(make_web, site, path, title):
    site.serve("/a/", article("Index", "All."))
    site.serve("/a/北京", article("City", "One."))
    (page,) = (await gather(make_web(), urls=[site.url + path])).pages
    assert page.title == title


async def test_the_best_results_are_read_and_the_rest_keep_their_excerpts(make_web, searxng, site):
    handlers = [
        article("Own title", "The lake holds 10<sup>6</sup> litres.", "It is 4 m deep."),
        article("Consent", "Accept cookies."),
        status(403),
        article("Fourth", "Not read."),
    ]
    searxng.results = [
        result(n, "The lake holds 106 litres", url=site.serve(f"/{n}", handler))
        for n, handler in enumerate(handlers)
    ]
    findings = await gather(make_web(60, searxng_url=searxng.url, search_read_pages=3), "lake")
    assert [(page.title, page.text) for page in findings.pages] == [
        ("Result 0", "The lake holds 10⁶ litres.\nIt is 4 m deep."),
        ("Result 1", "The lake holds 106 litres\nAccept cookies."),
        ("Result 2", "The lake holds 106 litres"),
        ("Result 3", "The lake holds 106 litres"),
    ]
    assert (findings.warnings, len(site.visits)) == ([], 3)


async def test_a_slow_or_private_result_keeps_its_excerpt(make_web, searxng, site):
    async with Site(OTHER_HOST) as private:
        searxng.results = [result(1, url=site.serve("/", hang)), result(2, url=private.url)]
        findings = await gather(make_web(2, searxng_url=searxng.url, search_read_pages=3), "lake")
    assert [page.text for page in findings.pages] == [each["content"] for each in searxng.results]
    assert (findings.warnings, private.connections) == ([], 0)
