"""Slack's Web API over one HTTP session, with its failures as our errors."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from bot.events import Attachment
from bot.platform import PlatformError, Throttled, Unavailable
from bot.ui import File

Json: TypeAlias = dict[str, Any]
T = TypeVar("T")

FILE_HOST = URL("https://files.slack.com")
TAKE_JSON = ("chat.", "views.", "agents.", "files.complete")
PASSING = {
    "internal_error",
    "fatal_error",
    "service_unavailable",
    "request_timeout",
    "update_failed",
    "team_added_to_org",
    "org_login_required",
    "external_channel_migrating",
}
BOT_TOKEN_FIX = "set SLACK_BOT_TOKEN to the xoxb- token on the app's OAuth & Permissions page"
APP_TOKEN_FIX = (
    "set SLACK_APP_TOKEN to an xapp- token with the scope connections:write, "
    "from the app's Basic Information page"
)


class Refused(PlatformError):
    def __init__(self, method: str, code: str) -> None:
        super().__init__(f"Slack refused {method} ({code}).")
        self.code = code


class Api:
    def __init__(self, url: str, bot_token: str, app_token: str) -> None:
        self._bot_token, self._app_token = bot_token, app_token
        self._origin = URL(url).origin()
        self._session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=20),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        # The SDK's own retries could post twice.
        self.client = AsyncWebClient(bot_token, url, session=self._session, retry_handlers=[])

    async def close(self) -> None:
        await self._session.close()

    async def call(self, method: str, **arguments: Any) -> AsyncSlackResponse:
        given = {name: value for name, value in arguments.items() if value is not None}
        with _failures(method):
            if method.startswith(TAKE_JSON):
                return await self.client.api_call(method, json=given)
            return await self.client.api_call(method, params=given)

    async def identify(self) -> AsyncSlackResponse:
        """Who the bot token says we are."""
        with _token_check("bot", self._bot_token, "xoxb-", BOT_TOKEN_FIX):
            return await self.call("auth.test")

    async def socket_url(self) -> str:
        with _token_check("app", self._app_token, "xapp-", APP_TOKEN_FIX):
            return str((await self.call("apps.connections.open", token=self._app_token))["url"])

    async def respond(self, response_url: str, message: Json) -> None:
        await self._send("the reply", response_url, json=message)

    async def stage(self, file: File) -> str:
        """Upload a file that nobody sees until `share`. Returns its id."""
        content = file.content or b"\n"  # Slack takes no empty file.
        slot = await self.call(
            "files.getUploadURLExternal", filename=file.name, length=len(content)
        )
        await self._send("the upload", slot["upload_url"], data=content)
        return str(slot["file_id"])

    async def share(self, file_id: str, channel: str, thread: str, message: Json) -> None:
        blocks = message.get("blocks")
        await self.call(
            "files.completeUploadExternal",
            files=[{"id": file_id}],
            channel_id=channel,
            thread_ts=thread or None,
            blocks=json.dumps(blocks) if blocks else None,
            initial_comment=None if blocks else message.get("text"),
        )

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        name, url = attachment.name, URL(attachment.url)
        too_big = PlatformError(f"{name} is over the limit of {limit:,} bytes.")
        if not url.absolute or url.origin() not in (FILE_HOST, self._origin):
            raise PlatformError(f"{name} is not stored in Slack. Upload the file itself.")
        if attachment.size > limit:
            raise too_big
        headers = {"Authorization": f"Bearer {self._bot_token}"}
        with _failures("the download"):
            # aiohttp drops the token if a redirect leaves the host.
            async with self._session.get(url, headers=headers, proxy=self.client.proxy) as got:
                if not got.ok:
                    raise _error("the download", got.status, got.headers, "")
                is_page = got.content_type == "text/html"
                if is_page and (got.history or attachment.media_type != "text/html"):
                    raise PlatformError(
                        f"Slack sent its login page in place of {name}. "
                        "Give the app the files:read scope and reinstall it."
                    )
                content = bytearray()
                async for chunk in got.content.iter_any():
                    content += chunk
                    if len(content) > limit:
                        raise too_big
                return bytes(content)

    async def _send(self, what: str, url: str, **body: Any) -> None:
        with _failures(what):
            async with self._session.post(url, proxy=self.client.proxy, **body) as response:
                text = await response.text()
        code = json.loads(text).get("error", "") if text.startswith("{") else ""
        if code or not response.ok:
            raise _error(what, response.status, response.headers, code or text[:40])


async def persist(attempt: Callable[[], Awaitable[T]]) -> T:
    """Ride out a brief failure, for the calls that delivery does not retry."""
    for pause in (0.05, 0.2, 0.5):
        try:
            return await attempt()
        except Throttled as error:
            if error.retry_after > 2:
                raise
            await asyncio.sleep(error.retry_after)
        except Unavailable:
            await asyncio.sleep(pause)
    return await attempt()


def _error(what: str, status: int, headers: Mapping[str, str], code: str) -> PlatformError:
    if status == 429 or code in ("ratelimited", "rate_limited"):
        wait = headers.get("Retry-After", "")
        return Throttled(float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else 5)
    if status >= 500 or code in PASSING or (status == 200 and not code):
        return Unavailable(f"Slack failed at {what} ({code or f'HTTP {status}'}).")
    return Refused(what, code or f"HTTP {status}")


@contextmanager
def _failures(what: str) -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        response = error.response
        if not isinstance(response, AsyncSlackResponse):
            raise Unavailable(f"Slack's answer to {what} was unreadable.") from None
        code = response.data.get("error", "") if isinstance(response.data, dict) else ""
        raise _error(what, response.status_code, response.headers, code) from None
    except (aiohttp.ClientError, OSError) as error:
        raise Unavailable(f"Could not reach Slack for {what} ({type(error).__name__}).") from None


@contextmanager
def _token_check(kind: str, token: str, prefix: str, fix: str) -> Iterator[None]:
    if not re.fullmatch(rf"{prefix}[!-~]+", token):
        raise PlatformError(f"That is not a Slack {kind} token: {fix}.")
    try:
        yield
    except Refused as error:
        raise PlatformError(f"Slack refused the {kind} token ({error.code}): {fix}.") from None
