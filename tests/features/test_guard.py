"""The guard, as a pure function with a stub resolver, and against our own loopback servers."""

import asyncio
import gzip
from unittest.mock import patch

import pytest
from aiohttp import web
from yarl import URL

from bot.features.browsing.guard import RequestError, Response, admit, request, web_address
from bot.features.browsing.settings import NetworkSettings
from bot.features.systems.secrets import Secret, SecretError
from tests.fakes.site import TOKEN, Site, echo, no_names, redirect

NOT_PUBLIC = """
0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.169.254 172.31.0.1 192.0.0.192 192.168.0.1
168.63.129.16 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 fe80::1%eth0
fd00:ec2::254 fec0::1 ff02::1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1
"""
PUBLIC = ["93.184.215.14", "2606:2800:21f::1", "64:ff9b::5db8:d70e"]


def resolving_to(*addresses):
    return patch("bot.features.browsing.guard.look_up", return_value=addresses)


@pytest.fixture
async def site(monkeypatch):
    no_names(monkeypatch)
    async with Site() as site:
        site.network = NetworkSettings(allow_hosts=[site.host])
        yield site


async def test_a_name_is_admitted_only_if_every_address_of_it_is_public():
    url, network = URL("https://a.example"), NetworkSettings()
    with resolving_to(*PUBLIC):
        assert list(await admit(network, url)) == PUBLIC
    for address in NOT_PUBLIC.split():
        with resolving_to(PUBLIC[0], address), pytest.raises(RequestError, match="not a public"):
            await admit(network, url)


async def test_an_allowed_host_is_exactly_that_host_and_port():
    network = NetworkSettings(allow_hosts=["https://Wiki.corp/", "db.corp:8080"])
    for url in "http://wiki.corp/a", "https://WIKI.corp.", "http://db.corp:8080":
        with resolving_to("10.0.0.5"):
            assert await admit(network, URL(url))
    for url in "http://wiki.corp:22", "http://a.wiki.corp", "http://db.corp", "http://wiki.corp.x":
        with resolving_to("10.0.0.5"), pytest.raises(RequestError, match="allow_hosts"):
            await admit(network, URL(url))


@pytest.mark.parametrize(
    "text", ["file:///a", "ftp://a.example", "http://", "a", "http://[", "https://u:p@a.example"]
)
def test_only_web_addresses_are_taken(text):
    with pytest.raises(RequestError):
        web_address(text)


async def test_the_address_that_was_checked_is_the_one_connected_to(site, monkeypatch):
    answers = [["127.0.0.1"]]

    async def once(host):
        return answers.pop()

    monkeypatch.setattr("bot.features.browsing.guard.look_up", once)
    host = site.host.replace("127.0.0.1", "wiki.invalid")
    site.pages["/"] = "Hello"
    reply = await request(NetworkSettings(allow_hosts=[host]), "GET", f"http://{host}/")
    assert (reply.text, site.visits[0].headers["Host"]) == ("Hello", host)


async def test_each_redirect_is_checked_and_only_reading_follows_one(site):
    async with Site() as other:
        site.pages = {"/out": redirect(other.url), "/loop": redirect("/loop"), "/a": redirect("b")}
        with pytest.raises(RequestError, match="not a public address"):
            await request(site.network, "GET", f"{site.url}/out")
        assert other.visits == []
    with pytest.raises(RequestError, match="more than 5 times"):
        await request(site.network, "GET", f"{site.url}/loop")
    assert (await request(site.network, "GET", f"{site.url}/a")).url == f"{site.url}/b"
    assert (await request(site.network, "POST", f"{site.url}/a")).status == 302


async def test_size_after_decompression_and_time_are_capped(site):
    async def bomb(request):
        return web.Response(body=gzip.compress(bytes(10**7)), headers={"Content-Encoding": "gzip"})

    async def drip(request):
        await (reply := web.StreamResponse()).prepare(request)
        while True:
            await reply.write(b".")
            await asyncio.sleep(0.01)

    site.pages = {"/bomb": bomb, "/drip": drip}
    with pytest.raises(RequestError, match="over 100,000 bytes"):
        await request(site.network, "GET", f"{site.url}/bomb", limit=100_000)
    site.network.seconds = 0.1
    with pytest.raises(RequestError, match="did not reply"):
        await request(site.network, "GET", f"{site.url}/drip")


@pytest.mark.parametrize(
    ("sent_as", "value", "seen"),
    [
        ("Authorization: Bearer", TOKEN, f"'Authorization': 'Bearer {TOKEN}'"),
        ("X-Api-Key", TOKEN, f"'X-Api-Key': '{TOKEN}'"),
        ("Cookie: id=", TOKEN, f"'Cookie': 'id={TOKEN}'"),
        ("Authorization: Basic", "me:s3cr3t-word", "Basic bWU6czNjcjN0LXdvcmQ="),
        ("?key", TOKEN, f"'key': '{TOKEN}'"),
    ],
)
async def test_a_secret_goes_to_its_host_alone_and_does_not_come_back(site, sent_as, value, seen):
    secret = Secret("tracker", site.host, value, sent_as)
    async with Site() as other:
        network = site.network.allowing(other.url)
        site.pages = {"/echo": echo, "/out": redirect(f"{other.url}/back")}
        other.pages["/back"] = redirect(f"{site.url}/echo")
        reply = await request(network, "GET", f"{site.url}/echo", secret=secret)
        assert seen in str(site.visits.pop())
        assert "[secret]" in reply.text
        assert "s3cr3t" not in reply.text + reply.url

        await request(network, "GET", f"{site.url}/out", secret=secret)
        assert seen not in str([other.visits, site.visits[-1]])
        with pytest.raises(SecretError, match="is for"):
            await request(network, "GET", other.url, secret=secret)


async def test_a_redirect_cannot_pass_on_a_secret_that_it_echoes(site):
    async with Site() as other:
        site.pages["/"] = redirect(f"{other.url}/?from={TOKEN}")
        secret = Secret("tracker", site.host, TOKEN, "?key")
        reply = await request(site.network.allowing(other.url), "GET", site.url, secret=secret)
        assert "s3cr3t" not in f"{other.visits} {reply}"


@pytest.mark.parametrize("charset", ["PunyCode", "idna", "zip", "nonsense", "a\0"])
def test_an_encoding_that_is_not_for_pages_is_refused(charset):
    with pytest.raises(RequestError, match="unknown encoding"):
        Response(200, "", "text/plain", b"abc-def", charset, {}).text  # noqa: B018


def test_a_secret_needs_https_on_the_open_web():
    with pytest.raises(SecretError, match="https"):
        Secret("s", "a.example", TOKEN).check(NetworkSettings(), URL("http://a.example"))
