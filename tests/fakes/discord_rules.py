"""What Discord refuses in a request, whom a message would notify, and what a reader sees of it."""

import re

NO_EMBEDS, EPHEMERAL, LAYOUT = 1 << 2, 1 << 6, 1 << 15

_LIMITS = {"custom_id": 100, "placeholder": 150, "description": 100}
_CODE_OR_ESCAPE = re.compile(r"(```.*?```|`[^`]+`)|\\([^\w\s]|_)", re.DOTALL)


def units(text):
    return len(text.encode("utf-16-le", "replace")) // 2


def walk(components):
    for component in components:
        yield component
        yield from walk(component.get("components", ()))
        yield from walk(component[key] for key in ("accessory", "component") if key in component)


def written(body):
    texts = (c["content"] for c in walk(body.get("components", ())) if c["type"] == 10)
    return "\n".join([body.get("content") or "", *texts])


def shown(text):
    return _CODE_OR_ESCAPE.sub(lambda found: found[1] or found[2], text).replace("\u200b", "")


def message_faults(body):
    top = body.get("components", [])
    parts = list(walk(top))
    if body.get("flags", 0) & LAYOUT:
        if body.get("content") or body.get("embeds"):
            yield "a layout takes no content or embeds"
        if len(parts) > 40 or sum(units(c["content"]) for c in parts if c["type"] == 10) > 4000:
            yield "a layout takes 40 components and 4,000 characters"
    elif len(top) > 5 or any(c["type"] != 1 for c in top):
        yield "a message takes 5 rows"
    if units(body.get("content") or "") > 2000:
        yield "content takes 2,000 characters"
    if not ((body.get("content") or "").strip() or top or body.get("attachments")):
        yield "the message is empty"
    if len(body.get("nonce", "")) > 25:
        yield "a nonce takes 25 characters"
    if len(body.get("attachments", ())) > 10:
        yield "a message takes 10 files"
    yield from _component_faults(parts)


def modal_faults(body):
    if not 1 <= units(body["title"]) <= 45 or not 1 <= len(body["components"]) <= 5:
        yield "a modal takes a title of 45 characters and 1 to 5 components"
    if len(body["custom_id"]) > 100:
        yield "custom_id takes 100 characters"
    yield from _component_faults(list(walk(body["components"])))


def _component_faults(parts):
    for key in ("custom_id", "id"):
        ids = [part[key] for part in parts if key in part]
        if len(ids) != len(set(ids)):
            yield f"a component's {key} is repeated"
    for part in parts:
        label = 45 if part["type"] == 18 else 80
        yield from _too_long(part, _LIMITS | {"label": label, "value": 4000, "content": 4000})
        if part["type"] == 1:
            kinds = [child["type"] for child in part["components"]]
            if not 1 <= len(kinds) <= (5 if set(kinds) == {2} else 1):
                yield "a row takes 5 buttons or 1 menu"
        if part["type"] == 3:
            values = [option["value"] for option in part["options"]]
            if not 1 <= len(values) <= 25 or len(values) != len(set(values)):
                yield "a menu takes 1 to 25 different options"
            for option in part["options"]:
                yield from _too_long(option, {"label": 100, "value": 100, "description": 100})


def _too_long(part, limits):
    for key, limit in limits.items():
        if key in part and not 1 <= units(part[key]) <= limit:
            yield f"{key} takes 1 to {limit} characters"


def command_faults(commands):
    for command in commands:
        if _command_size(command) > 8000:
            yield f"{command['name']} takes 8,000 characters"
        if command["type"] == 1:
            yield from _option_faults(command)


def _command_size(command):
    own = len(command["name"]) + len(command.get("description", ""))
    return own + sum(map(_command_size, command.get("options", ())))


def _option_faults(command):
    name, options = command["name"], command.get("options", [])
    if not re.fullmatch(r"[-_a-z0-9]{1,32}", name) or not 1 <= len(command["description"]) <= 100:
        yield f"{name} has a bad name or description"
    required = [bool(option.get("required")) for option in options]
    if len(options) > 25 or required != sorted(required, reverse=True):
        yield f"{name} takes 25 options, the required ones first"
    for option in options:
        yield from _option_faults(option)


def pings(body):
    """Without `allowed_mentions` everything is parsed, in an edit too."""
    text = written(body)
    allowed = body.get("allowed_mentions", {"parse": ["everyone", "users", "roles"]})
    parsed = allowed.get("parse", ())
    if "everyone" in parsed:
        yield from re.findall(r"@everyone|@here", text)
    for found in re.finditer(r"<@([!&]?)(\d+)>", text):
        kind = "roles" if found[1] == "&" else "users"
        if kind in parsed or found[2] in allowed.get(kind, ()):
            yield found[0]
    if not body.get("flags", 0) & (NO_EMBEDS | LAYOUT):
        yield from re.findall(r"(?<!<)https?://\S+", text)
