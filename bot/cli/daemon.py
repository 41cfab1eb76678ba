"""The life of a serving process: one to a database, from connecting to draining."""

import asyncio
import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from agents.errors import ThreadshotError
from agents.models.embedded import EmbeddedModel
from agents.models.remote import RemoteModel
from bot.service import Service

log = logging.getLogger(__name__)


@contextmanager
def sole_server(database: Path) -> Iterator[None]:
    """Two servers would resume each other's turns. The system frees the lock however we end."""
    lock = FileLock(f"{database.resolve()}.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise ThreadshotError(
            f"Another `threadshot serve` is using {database}. Stop it first, or give this one its "
            "own `storage.url`."
        ) from None
    except OSError as error:
        raise ThreadshotError(
            f"Cannot write beside {database}: {error.strerror}. Check `storage.url`."
        ) from None
    try:
        yield
    finally:
        lock.release()


async def serve_until_stopped(service: Service) -> None:
    serving = asyncio.create_task(_serve(service))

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


async def _serve(service: Service) -> None:
    if isinstance(service.model, EmbeddedModel):
        await service.model.start()  # A download must not use up a question's time.
    await service.start()
    for name in service.platforms:
        log.info("Connected to %s.", name.title())
    try:
        await service.warm_up()
    except ThreadshotError as error:
        log.error("%s", error)
    log.info("Answering with %s", service.model.describe())
    if isinstance(service.model, RemoteModel) and not service.model._server.reached:
        log.warning("That model's server does not answer yet. `threadshot doctor` can say why.")
    await asyncio.Event().wait()
