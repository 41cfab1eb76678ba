"""The search engines, each asked through the guard."""

from __future__ import annotations

import html
import json
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from yarl import URL

from agents.errors import FuncError
from bot.features.browsing.guard import request
from bot.features.browsing.settings import host_of
from bot.features.systems.secrets import Secret

if TYPE_CHECKING:
    from bot.config import Config

RESULTS = 5
BRAVE_KEY = "BRAVE_API_KEY"
URLS = {
    "wikipedia": "https://en.wikipedia.org/w/api.php",
    "brave": "https://api.search.brave.com/res/v1/web/search",
}


class Hit(NamedTuple):
    title: str
    url: str
    snippet: str


async def find(config: Config, query: str) -> list[Hit]:
    engine, network, secret = config.search.engine, config.network, None
    url = URL(config.search.url or URLS[engine])
    if config.search.url:
        network = network.allowing(config.search.url)
    if engine == "wikipedia":
        asked = {"action": "query", "list": "search", "srsearch": query, "format": "json"}
    elif engine == "searxng":
        url, asked = url / "search" if url.path == "/" else url, {"q": query, "format": "json"}
    elif key := config.env.get(BRAVE_KEY):
        asked, secret = {"q": query}, Secret(BRAVE_KEY, host_of(url), key, "X-Subscription-Token")
    else:
        raise FuncError(f"searching with Brave needs {BRAVE_KEY}, which the operator must set.")

    accept = {"Accept": "application/json"}
    reply = await request(
        network, "GET", url.update_query(asked), headers=accept, secret=secret, roam=False
    )
    if not reply.ok:
        off = engine == "searxng" and reply.status == 403
        hint = " The operator must add json to its `search.formats`." if off else ""
        raise FuncError(f"{url.host} answered with status {reply.status}.{hint}")
    try:
        return [
            Hit(_plain(title), address, _plain(snippet or ""))
            for title, address, snippet in _hits(engine, url, json.loads(reply.body))[:RESULTS]
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise FuncError(f"{url.host} did not answer as {engine} does.") from None


def _hits(engine: str, url: URL, found: Any) -> list[tuple[str, str, str | None]]:
    if engine == "wikipedia":
        return [
            (r["title"], str(url.with_path("/wiki/" + r["title"].replace(" ", "_"))), r["snippet"])
            for r in found["query"]["search"]
        ]
    if engine == "searxng":
        return [(r["title"], r["url"], r.get("content")) for r in found["results"]]
    results = found.get("web", {}).get("results", [])
    return [(r["title"], r["url"], r.get("description")) for r in results]


def _plain(text: str) -> str:
    """Without the tags that mark the words that matched."""
    return " ".join(html.unescape(re.sub(r"</?(span|strong)\b[^<>]*>", "", text)).split())
