"""What replaces the dispatcher, the pacer and the ledger when processes share a database."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.cluster.dispatcher import Forwarder
from bot.cluster.ledger import SharedLedger
from bot.cluster.pacer import SharedPacer
from bot.cluster.worker import Worker

if TYPE_CHECKING:
    from bot.service import Service


def share_the_work(service: Service, concurrency: int) -> None:
    service.pacer, service.ledger = SharedPacer(service.db), SharedLedger(service.db)
    if service.durable:  # Nobody else can answer a terminal.
        service.dispatcher = Worker(service, concurrency) if concurrency else Forwarder(service)
