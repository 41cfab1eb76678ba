"""The life of a serving process: from connecting to draining."""

import asyncio
import gc
import logging
import os
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from agents.errors import ThreadshotError
from agents.models.embedded import EmbeddedModel
from agents.models.remote import RemoteModel
from bot.cli.base import shown
from bot.features.monitoring.feature import Monitoring
from bot.logs import log_to_stderr
from bot.service import Service
from bot.web.settings import WEB

log = logging.getLogger(__name__)

Started = Callable[[], Awaitable[None]]


class Taken(ThreadshotError):
    """Another process holds the lock."""


def sole_server(database: Path | str) -> AbstractContextManager[None]:
    """Two servers would resume each other's turns."""
    fix = "Stop it first, or give this one its own `storage.url`."
    return _locked(database, "lock", f"Another `threadshot serve` is using {database}. {fix}")


def sole_host(database: Path | str) -> AbstractContextManager[None]:
    """The web's turns are run and resumed by whoever holds this, be it `serve` or `playground`."""
    fix = "Stop it first: with `[web] listen` set, `serve` hosts the playground."
    return _locked(database, "web.lock", f"`threadshot playground` is using {database}. {fix}")


@contextmanager
def _locked(database: Path | str, suffix: str, if_taken: str) -> Iterator[None]:
    """The system frees the lock however we end. On PostgreSQL, turns have owners instead."""
    if isinstance(database, str):
        yield
        return
    lock = FileLock(f"{database.resolve()}.{suffix}", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise Taken(if_taken) from None
    except OSError as error:
        raise ThreadshotError(
            f"Cannot write beside {database}: {error.strerror}. Check `storage.url`."
        ) from None
    try:
        yield
    finally:
        lock.release()


async def serve_until_stopped(service: Service, started: Started | None = None) -> None:
    # The service also knows the secrets that admins have stored.
    as_json = service.config.monitoring.logs == "json"
    log_to_stderr(lambda text: shown(service.redact(text)), serving=True, as_json=as_json)
    serving = asyncio.create_task(_serve(service, started))

    def stop(number: int, _: object) -> None:
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, lambda number, _: os._exit(128 + number))
        serving.get_loop().call_soon_threadsafe(serving.cancel)

    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, stop)
    try:
        with suppress(asyncio.CancelledError):
            await serving
        log.info("Stopping once the running answers are finished. Ctrl-C stops at once.")
    finally:
        await service.close()


async def _serve(service: Service, started: Started | None) -> None:
    await service.feature(Monitoring).listen()
    if isinstance(service.model, EmbeddedModel):
        await service.model.start()  # A download must not use up a question's time.
    await service.start()
    for name in sorted(service.platforms.keys() - {WEB}):
        log.info("Connected to %s." if service.receives else "Working for %s.", name.title())
    if started:
        await started()
    gc.freeze()  # Each full collection would hold the loop to look at all that was loaded.
    try:
        await service.warm_up()
    except ThreadshotError as error:
        log.error("%s", error)
    gc.freeze()
    log.info("Answering with %s", service.model.describe())
    if isinstance(service.model, RemoteModel) and not service.model.reached:
        log.warning("That model's server does not answer yet. `threadshot doctor` can say why.")
    await asyncio.Event().wait()
