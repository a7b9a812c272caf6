"""Stand-ins for Tavily and SearXNG, with the requests and answers that their docs describe."""

import json

from aiohttp import web

from tests.fakes.site import Site

TAVILY_KEY = "tvly-test-key"


def result(number, content=None, **fields):
    return {
        "title": f"Result {number}",
        "url": f"https://site{number}.example/page",
        "content": content or f"The text of result {number}.",
        **fields,
    }


class _Provider(Site):
    def __init__(self):
        super().__init__()
        # A list for every query, or {query: list}.
        self.results = [result(1), result(2)]
        # A handler from tests.fakes.site that answers in place of the provider.
        self.fault = None
        self.queries = []
        # SearXNG's answers, infoboxes and unresponsive_engines.
        self.extras = {}
        self.routes["/search"] = self._search

    async def _search(self, request, visit):
        query = self.read_query(visit)
        self.queries.append(query)
        if self.fault:
            return await self.fault(request, visit)
        found = self.results[query] if isinstance(self.results, dict) else self.results
        return self.answer(visit, query, found)


class FakeTavily(_Provider):
    @property
    def settings(self):
        return {"tavily_base_url": self.url, "tavily_api_key": TAVILY_KEY}

    def read_query(self, visit):
        return json.loads(visit.body)["query"]

    def answer(self, visit, query, found):
        if visit.headers.get("Authorization") != f"Bearer {TAVILY_KEY}":
            return web.json_response({"detail": {"error": "Unauthorized"}}, status=401)
        if len(query) > 400:
            return web.json_response({"detail": {"error": "Query is too long"}}, status=400)
        found = found[: json.loads(visit.body).get("max_results", 5)]
        return web.json_response({"query": query, "answer": None, "results": found})


class FakeSearxng(_Provider):
    @property
    def settings(self):
        return {"searxng_url": self.url}

    def read_query(self, visit):
        return visit.query["q"]

    def answer(self, visit, query, found):
        if any(word.startswith("!!") for word in query.split()):
            return web.Response(status=302, headers={"Location": f"{self.url}/elsewhere"})
        if visit.query.get("format") != "json":
            return web.Response(text="<html>Results</html>", content_type="text/html")
        lists = dict.fromkeys(("answers", "infoboxes", "unresponsive_engines"), ()) | self.extras
        return web.json_response({"query": query, "number_of_results": 0, "results": found} | lists)
