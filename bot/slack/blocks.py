"""Posts drawn as Block Kit, within Slack's limits."""

from collections.abc import Awaitable, Callable, Sequence
from enum import IntEnum
from typing import TypeVar

from agents.text import one_line, shorten
from bot.slack.api import Json, Refused
from bot.slack.text import escape, unescape
from bot.ui import Button, Control, Option, Post, Steps

T = TypeVar("T")

MESSAGE_CHARS = 12_000
SECTION_CHARS = 3000
DETAILS_CHARS = 8000
CONTAINER_SECTIONS = 9  # The tenth child is the Details button.
THUMBS = ("👍", "👎")
BAD_BLOCKS = {
    "invalid_blocks",
    "invalid_blocks_format",
    "msg_blocks_too_long",
    "msg_blocks_too_many",
    "msg_too_long",
}


class Look(IntEnum):
    """Each is tried when Slack refuses the one before."""

    FULL = 0
    NO_CONTAINER = 1
    NO_MARKDOWN = 2
    NO_BLOCKS = 3


async def first_accepted(send: Callable[[Look], Awaitable[T]], start: Look = Look.FULL) -> T:
    for look in list(Look)[start:-1]:
        try:
            return await send(look)
        except Refused as error:
            if error.code not in BAD_BLOCKS:
                raise
    return await send(Look.NO_BLOCKS)


def message(post: Post, look: Look = Look.FULL, *, thread: str = "") -> Json:
    """`thread` is where the controls act, for a private reply that Slack cannot place for us."""
    ping = f"<!subteam^{escape(post.ping)}>" if post.ping else ""
    summary = one_line(post.steps.summary, 150) if post.steps else ""
    footer = shorten(post.footer, 500)
    if look is Look.NO_BLOCKS:
        lines = [escape(summary), ping, escape(unescape(post.text)), escape(footer)]
        return {"text": "\n".join(filter(None, lines)) or "…", "blocks": []}

    room = MESSAGE_CHARS - len(post.text) - len(footer) - len(summary)
    icons = thumbs(post.controls) if look is Look.FULL else []
    rest = post.controls[len(THUMBS) :] if icons else post.controls
    controls = icons + actions(rest, thread)
    if _size(controls) > room:
        controls = icons + actions(rest, thread, terse=True)
    blocks = _steps(post.steps, summary, room - _size(controls), look) if post.steps else []
    if ping:
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": ping}})
    if post.text.strip() and look < Look.NO_MARKDOWN:
        blocks.append({"type": "markdown", "text": post.text})
    elif text := unescape(post.text).strip():
        starts = range(0, len(text), SECTION_CHARS)
        blocks += [section(text[at : at + SECTION_CHARS]) | {"expand": True} for at in starts]
    if footer:
        blocks.append(context(footer) | {"block_id": "footer"})
    # What a notification shows.
    preview = escape(one_line(unescape(post.text[:1000]) or summary or footer, 200))
    return {"text": f"{ping} {preview}".strip() or "…", "blocks": blocks + controls}


def plain(text: str, limit: int) -> Json:
    """Slack reads no markup or mention in this, and refuses it empty."""
    shown = shorten(text, limit) if text.strip() else "…"
    return {"type": "plain_text", "text": shown, "emoji": False}


def section(text: str) -> Json:
    return {"type": "section", "text": plain(text, SECTION_CHARS)}


def context(text: str) -> Json:
    return {"type": "context", "elements": [plain(text, 2000)]}


def option(choice: Option, *, terse: bool = False) -> Json:
    drawn = {"text": plain(choice.label, 30 if terse else 75), "value": choice.value[:150] or " "}
    if choice.description and not terse:
        drawn["description"] = plain(choice.description, 75)
    return drawn


def actions(controls: Sequence[Control], thread: str = "", *, terse: bool = False) -> list[Json]:
    elements = [
        _control(number, control, terse)
        for number, control in enumerate(controls)
        if isinstance(control, Button) or control.options
    ]
    return [
        {"type": "actions", "block_id": f"{at}|{thread}", "elements": elements[at : at + 25]}
        for at in range(0, len(elements), 25)
    ]


def clicked(action: Json) -> tuple[str, str]:
    """The line that a control runs, and the thread that it was drawn for."""
    command = action["action_id"].partition("|")[2]
    value = (action.get("selected_option") or action).get("value", "")
    return f"{command} {value}".strip(), action["block_id"].partition("|")[2]


def thumbs(controls: Sequence[Control]) -> list[Json]:
    """Slack's own small icons, in place of two buttons that outweigh a short answer."""
    if tuple(control.label for control in controls[:2]) != THUMBS:
        return []
    up, down = (
        {"text": plain(control.label, 75), "value": control.command, "accessibility_label": spoken}
        for control, spoken in zip(controls, ("Good answer", "Bad answer"), strict=False)
    )
    element = {"action_id": "thumbs", "positive_button": up, "negative_button": down}
    elements = [{"type": "feedback_buttons", **element}]
    return [{"type": "context_actions", "block_id": "thumbs", "elements": elements}]


def _control(number: int, control: Control, terse: bool) -> Json:
    label = plain(control.label, 75)
    drawn = {"action_id": f"{number}|{control.command}"}
    if isinstance(control, Button):
        style = {} if control.style == "plain" else {"style": control.style}
        return {"type": "button", "text": label, **drawn, **style}
    options = [option(choice, terse=terse) for choice in control.options]
    return {"type": "static_select", "placeholder": label, "options": options, **drawn}


def _steps(steps: Steps, summary: str, room: int, look: Look) -> list[Json]:
    button = actions([Button("Details", steps.command)])[0] | {"block_id": "details"}
    whole = [f"{detail.title}\n{detail.body}".strip() for detail in steps.details]
    texts = _fit(whole, min(room, DETAILS_CHARS)) if look is Look.FULL else []
    more = [button] if steps.abridged or texts != whole else []
    if not texts:
        return [context(summary) | {"block_id": "steps"}, *more]
    if len(texts) > CONTAINER_SECTIONS:
        texts = _pack(texts)
    container = {
        "type": "container",
        "block_id": "steps",
        "title": plain(summary, 150),
        "is_collapsible": True,
        "default_collapsed": True,
        "child_blocks": [*map(section, texts), *more],
    }
    return [container]


def _fit(texts: list[str], room: int) -> list[str]:
    """Shorten the longest texts first, and leave out the last if there are too many."""
    texts = texts[: max(room, 0) // 80]
    limit = SECTION_CHARS
    for done, size in enumerate(sorted(map(len, texts))):
        share = room // (len(texts) - done) - 2
        if size > share:
            limit = min(limit, share)
            break
        room -= size + 2
    return [shorten(text, limit) for text in texts]


def _pack(texts: list[str]) -> list[str]:
    packed = texts[:1]
    for text in texts[1:]:
        if len(packed[-1]) + len(text) + 2 <= SECTION_CHARS:
            packed[-1] += f"\n\n{text}"
        else:
            packed.append(text)
    return packed


def _size(node: object) -> int:
    """How many characters of text some blocks hold."""
    if isinstance(node, dict):
        text = node.get("text")
        return len(text) if isinstance(text, str) else _size(list(node.values()))
    return sum(map(_size, node)) if isinstance(node, list) else 0
