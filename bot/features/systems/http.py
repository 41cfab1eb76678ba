"""Making the request that an HTTP Func declares. A value is only ever data in its own place."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote, urlsplit

from yarl import URL

from agents.authoring.links import BLANK, HttpFunc
from agents.calls import UNKNOWN
from agents.errors import FuncError
from agents.models.base import Json
from agents.text import one_line
from bot.events import Place
from bot.features.browsing.feature import markdown_of
from bot.features.browsing.guard import Response, Unanswered, request
from bot.features.browsing.leaks import clear_to_send, landed, reading
from bot.features.browsing.pages import HTML
from bot.features.browsing.settings import host_of
from bot.features.systems.secrets import Secret

if TYPE_CHECKING:
    from bot.context import ChatContext


async def call_http(
    declared: HttpFunc, args: Json, context: ChatContext, secret: Secret | None, operators: bool
) -> Any:
    known = {
        "asker.id": context.person.id,
        "asker.name": context.person.name,
        "thread.link": link_to(context.place),
    }
    bound = {name: known[p.type] for name, p in declared.parameters.items() if p.type in known}
    url, headers, body = compose(declared, declared.defaults | args | bound)

    network = context.service.config.network
    inside = bool(secret) or host_of(url) in network.allow_hosts
    # An editor is no admin, so a host that is only named in an agent from chat is anyone's.
    roam = await clear_to_send(context, configured=inside or operators)
    method = declared.method.upper()
    async with reading(context, private=inside):
        with outcome_in_doubt(method != "GET"):
            reply = await request(
                network, method, url, headers=headers, body=body, secret=secret, roam=roam
            )
        await landed(context, reply.url)
        return await _result(reply, declared)


@contextmanager
def outcome_in_doubt(acts: bool) -> Iterator[None]:
    try:
        yield
    except Unanswered as error:
        raise FuncError(f"{error} {UNKNOWN}" if acts else str(error)) from None


def compose(declared: HttpFunc, values: Json) -> tuple[URL, dict[str, str], bytes | None]:
    template = urlsplit(declared.url)
    path = "/".join(_segment(part, values) for part in template.path.split("/"))
    query = [(k, _filled(v, values)) for k, v in parse_qsl(template.query, keep_blank_values=True)]
    body = _filled(declared.body, values)
    rest = {name: values[name] for name in declared.unplaced if name in values}
    if declared.method in ("get", "delete"):
        query += rest.items()
    elif body is None:
        body = rest
    pairs = [
        (name, _text(item))
        for name, value in query
        if value is not _LEFT_OUT
        for item in (value if isinstance(value, list) else [value])
    ]
    url = URL(f"{template.scheme}://{template.netloc}{path}").with_query(pairs)

    headers = {name: _text(value) for name, value in _filled(declared.headers, values).items()}
    if not all(value.isprintable() for value in headers.values()):
        raise FuncError("a value that goes in a header must be one line of text.")
    if body is None:
        return url, headers, None
    if "content-type" not in map(str.lower, headers):
        headers["Content-Type"] = "application/json"
    return url, headers, json.dumps(body).encode()


_LEFT_OUT = object()


def _filled(template: Any, values: Json) -> Any:
    """A lone `{name}` keeps its value's type, and goes with its key if no value was given."""
    if isinstance(template, dict):
        filled = {key: _filled(part, values) for key, part in template.items()}
        return {key: part for key, part in filled.items() if part is not _LEFT_OUT}
    if isinstance(template, list):
        return [part for each in template if (part := _filled(each, values)) is not _LEFT_OUT]
    if not isinstance(template, str):
        return template
    if lone := BLANK.fullmatch(template):
        return values.get(lone[1], _LEFT_OUT)
    return BLANK.sub(lambda blank: _text(values.get(blank[1], "")), template)


def _segment(template: str, values: Json) -> str:
    if not (names := BLANK.findall(template)):
        return template
    # Some servers decode a path before they resolve its dots.
    text = _text(_filled(template, dict.fromkeys(names, "") | values))
    if {"", ".", ".."} & set(re.split(r"[/\\;]", text)):
        raise FuncError(f"`{names[0]}` cannot be empty, or hold `.` or `..` as part of a path.")
    return BLANK.sub(lambda blank: quote(_text(values.get(blank[1], "")), safe=""), template)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return value if isinstance(value, str) else json.dumps(value)


async def _result(reply: Response, declared: HttpFunc) -> Any:
    host = host_of(reply.url)
    if not reply.ok:
        doubt = f" {UNKNOWN}" if declared.method != "get" and reply.status >= 500 else ""
        said = one_line(reply.text[:2_000], 500)
        raise FuncError(f"{host} answered with status {reply.status}. {said}{doubt}".strip())
    if not reply.body.strip():
        return None
    if declared.keep:
        try:
            return await asyncio.to_thread(lambda: kept(json.loads(reply.text), declared.keep))
        except (ValueError, LookupError, RecursionError):
            # Not an error, which a model would answer by doing it again.
            wanted = ", ".join(declared.keep)
            return f"{host} answered with status {reply.status}, but without {wanted} in JSON."
    if reply.media_type in HTML:
        return await markdown_of(reply)
    return reply.text


def kept(data: Any, paths: Sequence[str]) -> Any:
    """Only what the dotted paths name, in the shape it had. A path goes through each list."""
    if isinstance(data, list):
        found = [part for item in data for part in _if_there(item, paths)]
        empty = bool(data) and not found
    else:
        below: dict[str, list[str]] = {}
        for path in paths:
            key, _, rest = path.partition(".")
            below.setdefault(key, []).append(rest)
        present = below.keys() & data.keys() if isinstance(data, dict) else set()
        found = {  # type: ignore[assignment]
            key: part
            for key, rests in below.items()
            if key in present
            for part in ([data[key]] if "" in rests else _if_there(data[key], rests))
        }
        empty = not found
    if empty:
        raise LookupError
    return found


def _if_there(data: Any, paths: Sequence[str]) -> list[Any]:
    try:
        return [kept(data, paths)]
    except LookupError:
        return []


def link_to(place: Place) -> str:
    if place.platform == "slack":
        message = f"/p{place.thread.replace('.', '')}" if place.thread else ""
        return f"https://slack.com/archives/{place.channel}{message}"
    if place.platform == "discord":
        server = "@me" if place.audience == "direct" else place.workspace.partition(":")[2]
        return f"https://discord.com/channels/{server}/{place.thread or place.channel}"
    return ""
