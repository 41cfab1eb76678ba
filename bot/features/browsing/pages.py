"""A web page as Markdown."""

from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin

from agents.errors import ThreadshotError

HTML = ("text/html", "application/xhtml+xml")

_UNREAD = "title, script, style, noscript, template, svg, iframe, nav, footer, [hidden]"


@dataclass(frozen=True)
class Page:
    title: str
    text: str
    links: list[str]
    """Absolute, without fragments or repeats, menus included."""
    asks_password: bool


def parse_page(
    html: bytes, url: str = "", charset: str | None = None, *, links: bool = True
) -> Page:
    """Without `links`, the text keeps only their words.

    A page can be made to take hours, so call this only in a process that can be killed.
    """
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    soup = BeautifulSoup(html, "lxml", from_encoding=charset)
    title = " ".join(soup.title.get_text().split()) if soup.title else ""
    asks_password = soup.select_one("input[type=password i]") is not None
    found = []
    for anchor in soup.select("a[href]"):
        with suppress(ValueError):
            anchor["href"] = address = urljoin(url, str(anchor["href"]).strip())
            found.append(address.partition("#")[0])
    for element in soup.select(_UNREAD):
        element.extract()
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_underscores=False,
        escape_asterisks=False,
        table_infer_header=True,
        strip=["img"] if links else ["img", "a"],
    )
    try:
        text = converter.convert_soup(soup.select_one("main, [role=main]") or soup)
    except RecursionError:
        raise ThreadshotError("The page is nested too deeply to read.") from None
    return Page(title, text.strip(), list(dict.fromkeys(found)), asks_password)
