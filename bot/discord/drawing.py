"""Posts, replies and forms as Discord's request bodies.

A control carries its command in `custom_id`, so nothing is stored and it outlives a restart.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import replace

from bot import markdown
from bot.discord.client import Json
from bot.ui import Button, Control, Field, File, Form, Menu, Option, Post, Reply

ROW, BUTTON, SELECT, INPUT, SECTION, TEXT, FILE, LABEL, UPLOAD = 1, 2, 3, 4, 9, 10, 13, 18, 19
NO_EMBEDS, EPHEMERAL, LAYOUT = 1 << 2, 1 << 6, 1 << 15
FIELD_CHARS = 4000
NOTHING = "(none)"
"""Stands for an option's empty value, which Discord refuses."""

_MAX_ROWS = 5
_MAX_REPLY_PARTS = 5
_STYLES = {"primary": 1, "plain": 2, "danger": 4}
_PICKERS = {"people": (5, "user"), "groups": (6, "role"), "channels": (8, "channel")}
_MARKUP = re.compile(r"[\\*_~|`<>#\[\]]|:(?=//)")


def split(text: str) -> list[str]:
    return markdown.split(text, markdown.DISCORD)


def clip(text: str, limit: int) -> str:
    """One line of at most `limit` UTF-16 units, and never empty."""
    units = (" ".join(text.split()) or "…").encode("utf-16-le", "replace")
    if len(units) <= limit * 2:
        return units.decode("utf-16-le")
    return units[: limit * 2 - 2].decode("utf-16-le", "ignore") + "…"


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text).replace("@", "@\u200b")


def mark(key: str) -> int:
    """The id of a post's first component. History returns it, though it does not return nonces."""
    return 1000 + zlib.crc32(key.encode()) // 4


def command_in(custom_id: str) -> str:
    return custom_id.partition(":")[2]


def draw_post(post: Post, key: str) -> tuple[Json, list[File]]:
    parts: list[Json] = []
    if post.steps:
        details = _button(Button("Details", post.steps.command), "steps")
        summary = _small(post.steps.summary)
        parts.append({"type": SECTION, "components": [summary], "accessory": details})
    if post.ping:
        parts.append({"type": TEXT, "content": f"<@&{post.ping}>"})
    if post.text.strip():
        parts.append({"type": TEXT, "content": post.text})
    files = _named([post.file] if post.file else [])
    parts += ({"type": FILE, "file": {"url": f"attachment://{file.name}"}} for file in files)
    if post.footer:
        parts.append(_small(post.footer))
    parts += _rows(post.controls)[:_MAX_ROWS]
    parts = parts or [{"type": TEXT, "content": "…"}]
    parts[0]["id"] = mark(key)
    body = {
        "flags": LAYOUT | NO_EMBEDS,
        "components": parts,
        "allowed_mentions": {"parse": [], "roles": [post.ping] if post.ping else []},
    }
    return body | ({"attachments": _listed(files)} if files else {}), files


def draw_reply(reply: Reply) -> list[tuple[Json, list[File]]]:
    """The messages of a reply. Its controls and files go with the last of its text."""
    text, files = reply.text, list(reply.files)
    for field in reply.form.fields if reply.form else ():
        if field.error not in text:
            text += "\n\n" + _MARKUP.sub(r"\\\g<0>", f"{field.label}: {field.error}")
    parts = split(text)
    if len(parts) > _MAX_REPLY_PARTS:
        parts = [parts[0], "-# The whole text is in the file."]
        files.insert(0, File("reply.md", text.encode(errors="replace")))
    *earlier, last = parts or ["" if files or reply.controls else "Done."]
    rows, files = _rows(reply.controls), _named(files)
    messages: list[tuple[Json, list[File]]] = [(plain(part), []) for part in earlier]
    while last or rows or files:
        body = plain(last) | {"components": rows[:_MAX_ROWS], "attachments": _listed(files[:10])}
        messages.append((body, files[:10]))
        last, rows, files = "", rows[_MAX_ROWS:], files[10:]
    return messages or [(plain("Done."), [])]


def plain(content: str, controls: Sequence[Control] = ()) -> Json:
    """A message of inert text. As an edit, it replaces all that was there."""
    return {
        "content": content,
        "components": _rows(controls),
        "attachments": [],
        "flags": NO_EMBEDS,
        "allowed_mentions": {"parse": []},
    }


def draw_form(form: Form) -> Json:
    return {
        "custom_id": f"form:{form.command}",
        "title": clip(form.title, 45),
        "components": [_label(field) for field in form.fields],
    }


def _label(field: Field) -> Json:
    control = {"custom_id": field.name, "required": field.required} | _input(field)
    label = {"type": LABEL, "label": clip(field.label, 45), "component": control}
    note = f"⚠ {field.error}" if field.error else field.hint
    return label | ({"description": clip(note, 100)} if note else {})


def _input(field: Field) -> Json:
    least = {"min_values": int(field.required)}
    if field.kind == "file":
        return {"type": UPLOAD, "max_values": 1} | least
    if field.kind == "choice" and field.options:
        return {"type": SELECT, "options": _options(field.options, field.value)} | least
    if field.kind in _PICKERS:
        component, kind = _PICKERS[field.kind]
        chosen = [{"id": id_, "type": kind} for id_ in field.value.split(",") if id_]
        return {"type": component, "max_values": 25, "default_values": chosen[:25]} | least
    box = {"type": INPUT, "style": 2 if field.kind == "text" else 1, "max_length": FIELD_CHARS}
    return box | ({"value": field.value} if field.value else {})


def _small(text: str) -> Json:
    return {"type": TEXT, "content": f"-# {escape(clip(text, 400))}"}


def _rows(controls: Sequence[Control]) -> list[Json]:
    """Buttons go five to a row, and a menu has its own. Numbers keep the ids apart."""
    rows: list[list[Json]] = []
    for number, control in enumerate(controls):
        if isinstance(control, Menu):
            if control.options:
                rows.append([_menu(control, number)])
        elif rows and rows[-1][0]["type"] == BUTTON and len(rows[-1]) < 5:
            rows[-1].append(_button(control, number))
        else:
            rows.append([_button(control, number)])
    return [{"type": ROW, "components": row} for row in rows]


def _button(button: Button, slot: int | str) -> Json:
    return {
        "type": BUTTON,
        "style": _STYLES[button.style],
        "label": clip(button.label, 80),
        "custom_id": f"{slot}:{button.command}",
    }


def _menu(menu: Menu, slot: int) -> Json:
    return {
        "type": SELECT,
        "placeholder": clip(menu.label, 150),
        "custom_id": f"{slot}:{menu.command}",
        "options": _options(menu.options),
    }


def _options(options: Sequence[Option], chosen: str | None = None) -> list[Json]:
    return [
        {"value": value or NOTHING, "label": clip(option.label, 100), "default": value == chosen}
        | ({"description": clip(option.description, 100)} if option.description else {})
        for value, option in {option.value: option for option in options}.items()
    ]


def _named(files: Sequence[File]) -> list[File]:
    """`attachment://` takes only these characters."""
    return [
        replace(file, name=re.sub(r"[^A-Za-z0-9_.-]", "_", file.name)[-100:] or "file")
        for file in files
    ]


def _listed(files: Sequence[File]) -> list[Json]:
    return [{"id": str(index), "filename": file.name} for index, file in enumerate(files)]
