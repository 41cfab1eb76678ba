"""Reading an address or, with a trailing `*`, every page under it."""

import asyncio
import html
import mimetypes
import re
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from hashlib import sha256

from yarl import URL

from bot.features.browsing.guard import RequestError, Response, web_address
from bot.features.documents.converting import NO_TEXT, Unreadable, kind_of
from bot.features.documents.entries import Entry
from bot.features.documents.reading import Reading

MOST_FAILURES = 10
"""In a row. The site is then taken to be down."""
MOST_SITEMAPS = 20
LOGIN_CHARS = 3_000
"""A longer page with a password field is a real one that has a login box."""
_LOGIN_ADDRESS = re.compile(r"\b(log.?[io]n|sign.?in|sso|saml2?|o?auth2?|authorize)\b", re.I)


class LoginNeeded(RequestError):
    pass


class Crawl:
    def __init__(
        self,
        reading: Reading,
        entry: Entry,
        fetch: Callable[[str], Awaitable[Response]],
        max_pages: int,
    ) -> None:
        self._reading, self._entry, self._fetch, self._max_pages = reading, entry, fetch, max_pages
        self._follows = entry.target.endswith("*")
        start = web_address(entry.target.removesuffix("*")).with_fragment(None)
        self._origin = start.origin()
        self._start = f"{self._origin}{start.raw_path_qs}"
        self._waiting = deque([self._start])
        self._met = {self._start}
        self._let_in = False

    async def run(self) -> None:
        reading = self._reading
        if self._follows:
            await self._read_sitemaps()
        await self._visit_all()
        if reading.problems:  # A page that failed may be the only way to others.
            self._meet(reading.known)
            await self._visit_all()
        if self._waiting:
            reading.seen.update(reading.known)
        elif not (reading.seen or reading.problems):
            reading.problems.append(f"Found no documents at {self._entry.target}.")
            if self._follows and not reading.source.problems:  # Sites vanish during a deploy.
                reading.seen.update(reading.known)

    async def _visit_all(self) -> None:
        failures = 0
        while self._waiting and failures < MOST_FAILURES:
            url = self._waiting.popleft()
            try:
                await self._visit(url)
                failures = 0
            except RequestError as error:
                self._reading.problems.append(f"Cannot read {url}: {error}")
                # A page that is locked while others are open has been withdrawn, so it is dropped.
                if not (self._let_in and isinstance(error, LoginNeeded)):
                    failures += 1
                    self._reading.seen.update(self._reading.known.keys() & {url})

    async def _visit(self, url: str) -> None:
        reply = await self._fetch(url)
        moved = URL(reply.url).with_fragment(None) != URL(url)
        if reply.status in (404, 410):
            return
        if reply.status in (401, 403) or (moved and self._is_login(reply.url)):
            raise self._login_needed()
        if not reply.ok:
            raise RequestError(f"it answered with status {reply.status}.")
        if not self._follows:
            await self._take(url, reply)
        elif moved and url == self._start and not self._covers(reply.url):
            raise RequestError(f"it leads to {URL(reply.url).with_query(None)}. List that.")
        elif moved:
            self._meet([reply.url])
        elif kind_of(url, reply.media_type):
            await self._take(url, reply)

    async def _take(self, url: str, reply: Response) -> None:
        reading, kind = self._reading, kind_of(url, reply.media_type)
        stamp = sha256(reply.body).hexdigest()
        if kind != "html" and reading.unchanged(url, stamp):  # A page is still read for its links.
            return
        try:
            page = await reading.converter.convert(url, reply.body, reply.media_type, reply.charset)
            if page.asks_password and sum(len(each.text) for each in page.sections) < LOGIN_CHARS:
                raise self._login_needed()
            self._let_in = True
            await asyncio.to_thread(self._meet, page.links)  # There may be a million.
            if not page.sections:
                cause = "it holds no text, unless scripts draw it." if kind == "html" else NO_TEXT
                raise Unreadable(url, cause)
            sections, problem = page.sections, ""
        except Unreadable as error:
            sections, problem = [], str(error)
        if not reading.unchanged(url, stamp):
            await reading.index.put(reading.source.id, url, stamp, sections, problem)

    def _is_login(self, url: str) -> bool:
        return bool(_LOGIN_ADDRESS.search(url.partition("?")[0].removeprefix(self._start)))

    def _login_needed(self) -> LoginNeeded:
        if self._entry.secret:
            return LoginNeeded(f"it asks for a login. Check the secret `{self._entry.secret}`.")
        fix = "Store a token with `/agent-admin secret`, and put `secret=NAME` after the address."
        return LoginNeeded(f"it asks for a login. {fix}")

    def _meet(self, links: Iterable[str]) -> None:
        for link in filter(self._covers, links if self._follows else ()):
            url = f"{self._origin}{URL(link).raw_path_qs}"
            if url in self._met or not self._worth_a_visit(url):
                continue
            if len(self._met) >= self._max_pages:
                full = (
                    f"{self._entry.target} has over {self._max_pages:,} pages. List less, or have "
                    "the operator raise `max_pages` under [documents]."
                )
                if full not in self._reading.problems:
                    self._reading.problems.append(full)
                return
            self._met.add(url)
            self._waiting.append(url)

    def _covers(self, link: str) -> bool:
        try:
            url = web_address(link)
        except RequestError:
            return False
        return f"{url.origin()}{url.raw_path_qs}".startswith(self._start)

    def _worth_a_visit(self, url: str) -> bool:
        # Links with a query sort, page and edit without end, and some do things.
        if self._entry.leaves_out(url) or ("?" in url and "?" not in self._start):
            return False
        if len(url) > 2_000:  # PostgreSQL cannot index a much longer name.
            return False
        media_type, packed = mimetypes.guess_type(url)
        return not packed and not re.match("image|video|audio|font|.*/zip", media_type or "")

    async def _read_sitemaps(self) -> None:
        folder = self._start.rpartition("/")[0]
        sitemaps = [*dict.fromkeys(f"{at}/sitemap.xml" for at in (folder, self._origin))]
        for sitemap in sitemaps:
            with suppress(RequestError):
                reply = await self._fetch(sitemap)
                further = await asyncio.to_thread(self._read_sitemap, reply)
                sitemaps += further[: MOST_SITEMAPS - len(sitemaps)]

    def _read_sitemap(self, reply: Response) -> list[str]:
        """Meets the pages that it lists, or returns the sitemaps."""
        text = reply.text
        found = [html.unescape(at[1]) for at in re.finditer(r"<loc>\s*([^<\s]+)", text)]
        if "<sitemapindex" in text:
            return [at for at in found if at.startswith(f"{self._origin}/")]
        self._meet(found)
        return []
