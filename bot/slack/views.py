"""Forms and replies drawn as modals and the App Home, and forms read back."""

import secrets
from collections.abc import Mapping

from bot.events import Attachment
from bot.slack.api import Json
from bot.slack.blocks import actions, context, option, plain, section
from bot.slack.messages import attachments
from bot.slack.mrkdwn import sections
from bot.ui import Field, Form, Option, Reply

FIELD_CHARS = 3000
MOST_SECTIONS = 60
TITLE = "Agents"


def form(shown: Form, groups: Json, typed: Mapping[str, str]) -> Json:
    """`typed` fills the fields that the form leaves empty."""
    blocks = []
    for field in shown.fields:
        # Slack keeps an input's old text through an update unless its action id changes.
        element = _element(field, field.value or typed.get(field.name, ""), groups)
        block = {
            "type": "input",
            "block_id": field.name,
            "label": plain(field.label, 2000),
            "optional": not field.required,
            "element": element | {"action_id": secrets.token_hex(4)},
        }
        blocks.append(block | {"hint": plain(field.hint, 2000)} if field.hint else block)
        if field.error:
            blocks.append(context(f"⚠ {field.error}") | {"block_id": f"error|{field.name}"})
    return _modal(shown.title, blocks) | {"submit": plain(shown.submit, 24)}


def result(reply: Reply) -> Json:
    return _modal(TITLE, _body(reply)) | {"close": plain("Done", 24)}


def working() -> Json:
    return _modal(TITLE, [section("Working on it…")]) | {"callback_id": "working"}


def home(reply: Reply) -> Json:
    return {"type": "home", "blocks": _body(reply)}


def submitted(view: Json) -> tuple[dict[str, str], list[Attachment]]:
    values: dict[str, str] = {}
    files: list[Attachment] = []
    for name, inputs in view["state"]["values"].items():
        for state in inputs.values():
            if state["type"] == "file_input":
                files += attachments(state.get("files") or [])
                continue
            options = state.get("selected_options") or [state.get("selected_option")]
            ids = state.get("selected_users") or state.get("selected_conversations")
            chosen = ids or [each["value"].strip() for each in options if each]
            values[name] = state.get("value") or ",".join(chosen)
    return values, files


def _modal(title: str, blocks: list[Json]) -> Json:
    return {"type": "modal", "title": plain(title, 24), "blocks": blocks, "clear_on_close": True}


def _body(reply: Reply) -> list[Json]:
    blocks = sections(reply.text)
    if len(blocks) > MOST_SECTIONS:
        blocks[MOST_SECTIONS:] = [context("The rest is too long to show here.")]
    return blocks + actions(reply.controls) or [section("Done.")]


def _element(field: Field, value: str, groups: Json) -> Json:
    ids = [key.strip() for key in value.split(",") if key.strip()]
    match field.kind:
        case "file":
            return {"type": "file_input"}
        case "people":
            return _input("multi_users_select", initial_users=ids)
        case "channels":
            only = {"include": ["public", "private"]}
            return _input("multi_conversations_select", initial_conversations=ids, filter=only)
        case "choice" if field.options:
            options = [option(each) for each in field.options[:100]]
            chosen = next((each for each in options if each["value"] == value), None)
            return _input("static_select", options=options, initial_option=chosen)
        case "groups" if groups:
            # The chosen come first, so that saving never drops one that the list cannot hold.
            keys = list(dict.fromkeys([*ids, *groups]))[:100]
            names = {key: f"@{group['handle']}" for key, group in groups.items()}
            options = [option(Option(key, names.get(key, key))) for key in keys]
            initial = options[: len(set(ids))]
            return _input("multi_static_select", options=options, initial_options=initial)
    return _input("plain_text_input", multiline=field.kind == "text", initial_value=value)


def _input(kind: str, **settings: object) -> Json:
    """Slack refuses an empty setting."""
    return {"type": kind} | {name: value for name, value in settings.items() if value}
