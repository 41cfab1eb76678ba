"""What Slack refuses in a message or a view, whom it would notify, and what a reader sees."""

import json
import re

LIVE = re.compile(r"<(?:!(?!date)|@)[^<>]*>")
LINK = re.compile(r"https?://\S+")
CHILDREN = {"section", "context", "divider", "header", "image", "actions", "table", "video"}


def decoded(text):
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
        tree = tree.values()
    for child in tree:
        if isinstance(child, dict | list):
            yield from nodes(child)


def controls(blocks):
    """Each button and menu, as (label, block, element)."""
    for block in blocks:
        yield from controls(block.get("child_blocks", ()))
        for element in block["elements"] if block["type"] == "actions" else ():
            yield (element.get("text") or element["placeholder"])["text"], block, element
        for element in block["elements"] if block["type"] == "context_actions" else ():
            for button in (element["positive_button"], element["negative_button"]):
                yield button["text"]["text"], block, element | {"value": button["value"]}


def pings(message):
    found = LIVE.findall(message.get("text") or "")
    for node in nodes(message.get("blocks") or []):
        if node.get("type") in ("mrkdwn", "markdown"):
            found += LIVE.findall(node["text"])
        if node.get("type") == "mrkdwn" and not node.get("verbatim"):
            found += re.findall(r"@(?:here|channel|everyone)", node["text"])
    return list(dict.fromkeys(found))


def unfurls(message):
    if message.get("unfurl_links") is False and message.get("unfurl_media") is False:
        return []
    return LINK.findall(json.dumps([message.get("text"), message.get("blocks")]))


def message_problems(message, text_limit=40_000):
    """Pairs of Slack's error code and the cause."""
    blocks, text = message.get("blocks") or [], message.get("text") or ""
    if not blocks and not text:
        yield "no_text", "an empty message"
    if len(text) > text_limit:
        yield "msg_too_long", f"{len(text)} characters of text"
    size = sum(len(n["text"]) for n in nodes(blocks) if isinstance(n.get("text"), str))
    if size > 13_200 or sum(len(b["text"]) for b in blocks if b["type"] == "markdown") > 12_000:
        yield "msg_blocks_too_long", f"{size} characters in blocks"
    for cause in _block_problems(blocks, 50):
        yield "invalid_blocks", cause


def view_problems(view):
    causes = list(_block_problems(view["blocks"], 100))
    kinds = {block["type"] for block in view["blocks"]}
    for part in ("title", "submit", "close"):
        if part in view and len(view[part]["text"]) > 24:
            causes.append(f"a long {part}")
    if kinds & {"markdown", "container"}:
        causes.append("a block that only messages take")
    if "input" in kinds and "submit" not in view:
        causes.append("inputs with no submit button")
    if len(view.get("private_metadata", "")) > 3000 or len(view.get("callback_id", "")) > 255:
        causes.append("long metadata")
    if len(json.dumps(view, ensure_ascii=False).encode(errors="replace")) > 250_000:
        causes.append("a view over 250 kB")
    return [("invalid_arguments", cause) for cause in causes]


def _block_problems(blocks, most):
    if len(blocks) > most:
        yield f"{len(blocks)} blocks"
    ids = [node["block_id"] for node in nodes(blocks) if "block_id" in node]
    if len(ids) != len(set(ids)):
        yield "a repeated block_id"
    for node in nodes(blocks):
        kind = node.get("type", "option")
        limits = {
            "section": {"text": 3000},
            "container": {"title": 150, "child_blocks": 10},
            "context": {"elements": 10},
            "actions": {"elements": 25},
            "button": {"text": 75, "value": 2000},
            "option": {"text": 75, "value": 150, "description": 75},
            "input": {"label": 2000, "hint": 2000},
            "plain_text": {"text": 3000},
            "mrkdwn": {"text": 3000},
            "markdown": {"text": 12_000},
        }.get(kind, {"options": 100, "placeholder": 150, "initial_value": 3000})
        for name, limit in (limits | {"block_id": 255, "action_id": 255}).items():
            if name in node:
                value = node[name]["text"] if isinstance(node[name], dict) else node[name]
                if not 0 < len(value) <= limit:
                    yield f"{kind}.{name} of length {len(value)}"
        if kind == "container" and {c["type"] for c in node["child_blocks"]} - CHILDREN:
            yield "a block that a container cannot hold"
        if kind == "actions":
            names = [element["action_id"] for element in node["elements"]]
            if len(names) != len(set(names)):
                yield "a repeated action_id"


def show(seen, raw):
    """Bring a `Seen` up to date with its payload."""
    blocks, texts = raw.get("blocks") or [], []
    seen.raw, seen.steps, seen.footer = raw, "", ""
    for block in blocks:
        if block.get("block_id") == "steps":
            seen.steps = (block.get("title") or block["elements"][0])["text"]
        elif block.get("block_id") == "footer":
            seen.footer = block["elements"][0]["text"]
        elif block["type"] == "markdown":
            texts.append(decoded(block["text"]))
        elif block["type"] == "section":
            text = block["text"]
            texts.append(decoded(text["text"]) if text["type"] == "mrkdwn" else text["text"])
    seen.text = "\n".join(texts) if blocks else decoded(raw.get("text") or "")
    seen.controls = [label for label, _, _ in controls(blocks)]
    seen.versions.append(seen.text)
    return seen
