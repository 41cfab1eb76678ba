"""The one way out to an address that came from chat or from a model."""

from __future__ import annotations

import asyncio
import codecs
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from multidict import CIMultiDict
from yarl import URL

from agents.errors import ThreadshotError
from bot.features.browsing.settings import NetworkSettings, host_of

if TYPE_CHECKING:
    from bot.features.systems.secrets import Secret

LIMIT = 5_000_000
REDIRECTS = 5
USER_AGENT = "Threadshot/0.1 (a chat bot that reads a page when a person asks)"

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Reserved for protocols, and a cloud's own services at an address that looks public.
_NOT_PUBLIC = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


class RequestError(ThreadshotError):
    """A request was refused, or did not get a whole reply."""


class Unanswered(RequestError):
    """The request may have been received and acted on."""


@dataclass(frozen=True)
class Response:
    status: int
    url: str
    """After redirects."""
    media_type: str
    body: bytes
    charset: str | None
    headers: Mapping[str, str]

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        with suppress(LookupError, ValueError):
            encoding = codecs.lookup(self.charset or "utf-8-sig").name
            if encoding != "punycode":  # It is for host names, and takes hours over a page.
                return self.body.decode(encoding, "replace")
        raise RequestError(f"The reply is in the unknown encoding {self.charset}.")


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST or address.sixtofour or address.teredo:
            return False
    special = address.is_multicast or any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not special


def web_address(text: str | URL) -> URL:
    try:
        url = URL(text)
        host_of(url)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https"):
        raise RequestError("That is not a web address. Give one that starts with https://.")
    if url.user or url.password:
        raise RequestError("An address may not hold a name or password. Use a stored secret.")
    return url


async def look_up(host: str) -> Sequence[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


async def admit(network: NetworkSettings, url: URL) -> Sequence[str]:
    """The addresses at which `url` may be reached. Connect to these, with no second look-up."""
    host = host_of(web_address(url))
    try:
        addresses = await look_up(url.raw_host or "")
    except (OSError, UnicodeError):
        raise RequestError(f"There is no host called {url.host}.") from None
    if host not in network.allow_hosts and not all(is_public(ip_address(a)) for a in addresses):
        fix = "The operator can allow it in `[network] allow_hosts`."
        raise RequestError(f"{host} is not a public address. {fix}")
    return addresses


async def request(
    network: NetworkSettings,
    method: str,
    url: str | URL,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    limit: int = LIMIT,
    secret: Secret | None = None,
    roam: bool = True,
) -> Response:
    """Any status is a reply. Only GET and HEAD follow redirects: nothing is done twice.

    `limit` counts bytes after decompression. Headers and the secret go to the first host only.
    Without `roam`, a redirect to another host is refused.
    """
    target = web_address(url)
    if secret:
        secret.check(network, target)
    try:
        async with asyncio.timeout(network.seconds):
            for _ in range(REDIRECTS + 1):
                reply = await _send(network, method, target, headers or {}, body, limit, secret)
                moved = reply.status in (301, 302, 303, 307, 308) and reply.headers.get("Location")
                if not moved or method.upper() not in ("GET", "HEAD"):
                    return reply
                origin, target = target.origin(), web_address(target.join(URL(moved)))
                if target.origin() != origin:
                    if not roam:
                        raise RequestError(f"That redirects to {target}, which was not asked.")
                    headers, body, secret = None, None, None
    except TimeoutError:
        raise Unanswered(f"{target.host} did not reply in {network.seconds:g} seconds.") from None
    # Their own messages may quote the request, secret and all.
    except aiohttp.ClientSSLError:
        raise RequestError(f"{target.host} has no valid certificate.") from None
    except aiohttp.ClientConnectorError:
        raise RequestError(f"Cannot connect to {host_of(target)}.") from None
    except aiohttp.ClientError:
        raise Unanswered(f"{target.host} sent a broken reply, or none.") from None
    except ValueError:
        raise RequestError(f"A header to or from {target.host} is not valid.") from None
    raise RequestError(f"{target.host} redirects more than {REDIRECTS} times.")


async def _send(
    network: NetworkSettings,
    method: str,
    url: URL,
    headers: Mapping[str, str],
    body: bytes | None,
    limit: int,
    secret: Secret | None,
) -> Response:
    connector = aiohttp.TCPConnector(resolver=_Pinned(await admit(network, url)))
    signed, headers = secret.put_into(url, headers) if secret else (url, headers)
    session = aiohttp.ClientSession(
        connector=connector, headers={"User-Agent": USER_AGENT}, middlewares=[_only_once]
    )
    async with (
        session,
        session.request(method, signed, headers=headers, data=body, allow_redirects=False) as reply,
    ):
        content = bytearray()
        async for chunk in reply.content.iter_any():
            content += chunk
            if len(content) > limit:
                raise Unanswered(f"The reply from {url.host} is over {limit:,} bytes.")
    # A redirect, too, may echo the secret, and would then carry it to another host.
    clean = secret.taken_out_of if secret else bytes
    said = CIMultiDict(
        (name, clean(value.encode(errors="replace")).decode())
        for name, value in reply.headers.items()
    )
    kept = clean(bytes(content))
    return Response(reply.status, str(url), reply.content_type, kept, reply.charset, said)


async def _only_once(
    asked: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp would repeat a PUT or DELETE whose reply is lost, though it was approved once."""
    try:
        return await send(asked)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
        raise aiohttp.ClientError from None


class _Pinned(AbstractResolver):
    """Answers with the addresses that were checked."""

    def __init__(self, addresses: Sequence[str]) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self._addresses
        ]

    async def close(self) -> None: ...
