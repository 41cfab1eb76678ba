"""Which session a message belongs to, and where a session's answers go."""

from dataclasses import replace

from bot.events import Message, Place
from storage import sessions
from storage.database import Transaction
from storage.tables import Session


def session_id(place: Place) -> str:
    return f"{place.workspace}/{place.channel}/{place.thread}"


def home_of(message: Message) -> Place:
    """Where the answer belongs. At a channel's top level, that is the thread that it starts."""
    place = message.place
    if place.thread or place.audience == "direct" or message.threadless:
        return place
    return replace(place, thread=message.id)


def place_of(session: Session) -> Place:
    return Place(
        session.platform, session.workspace, session.channel, session.thread, session.audience
    )


def open_session(
    tx: Transaction, place: Place, at: float, *, asker: str = "", empty: bool = False
) -> Session:
    """The session here, started at `at` if there is none. A thread is read unless it is `empty`."""
    session = sessions.get(tx, session_id(place))
    if session is None:
        session = Session(
            id=session_id(place),
            platform=place.platform,
            workspace=place.workspace,
            channel=place.channel,
            thread=place.thread,
            audience=place.audience,
            asker=asker,
            started_at=at,
            last_message_at=at,
            unread_since=0 if place.thread and not empty else None,
        )
        sessions.add(tx, session)
    return session
