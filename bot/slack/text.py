"""What a Slack message says, as the Markdown that its author meant."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from bot.slack.api import Json

TOKEN = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
UNNAMED = re.compile(r"<(?:@|#|!subteam\^)(\w+)\|?>")
INLINE = {
    "user": "<@{user_id}>",
    "channel": "<#{channel_id}>",
    "usergroup": "<!subteam^{usergroup_id}>",
    "broadcast": "<!{range}>",
    "emoji": ":{name}:",
}


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def own_words(message: Json) -> str:
    """A message's text and blocks, still in Slack's markup."""
    text: str = message.get("text") or ""
    # What a person types comes twice: as `text`, and as a rich text block.
    typed = text and not message.get("bot_id")
    blocks = [b for b in message.get("blocks", ()) if not (typed and b["type"] == "rich_text")]
    drawn = "\n".join(_lines(blocks))
    return drawn if text in drawn else f"{text}\n{drawn}"


def attached_words(message: Json) -> str:
    """Forwards and bots' attachments as quotes. A link's preview is not the author's."""
    quotes = []
    for item in message.get("attachments", ()):
        if item.get("from_url") and not (item.get("is_share") or item.get("is_msg_unfurl")):
            continue
        author = item.get("author_name")
        shared = [each.get("message") for each in item.get("message_blocks", ())]
        lines = [
            *filter(None, (item.get("pretext"), item.get("title"))),
            *_lines(item.get("text") or shared),
            *(f"{f.get('title', '')}: {f.get('value', '')}" for f in item.get("fields", ())),
            *_lines(item.get("blocks")),
        ] or [item.get("fallback", "")]
        quote = "\n".join([f"{author}:", *lines] if author else lines)
        quotes.append("\n".join(f"&gt; {line}" for line in quote.splitlines()))
    return "\n\n".join(quotes)


def decode(markup: str, names: Mapping[str, str]) -> str:
    """`names` has what the ids that `UNNAMED` finds are called."""

    def spell(token: re.Match[str]) -> str:
        target, label = token.groups()
        if target[0] in "@#":
            return target[0] + (label or escape(names.get(target[1:], target[1:])))
        if target[0] == "!":
            key = target[1:].rpartition("^")[2]
            is_plain = "^" not in target
            return label if label and not is_plain else "@" + escape(names.get(key, key))
        # Slack links `example.com` and addresses by itself, keeping what was typed as the label.
        if not label or label in (target, target.partition(":")[2].lstrip("/")):
            return label or target
        return f"[{label}]({target})"

    return unescape(TOKEN.sub(spell, markup)).strip()


def _lines(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for child in node:
            yield from _lines(child)
    elif isinstance(node, dict):
        match node.get("type"):
            case "actions" | "input" | "image":
                pass
            case "plain_text" | "raw_text":
                yield escape(unescape(node.get("text", "")))
            case "rich_text_section" | "rich_text_quote":
                yield _inline(node)
            case "rich_text_preformatted":
                yield f"```\n{_inline(node)}\n```"
            case "rich_text_list":
                yield from (f"- {line}" for line in _lines(node["elements"]))
            case "table":
                yield from (" | ".join(" ".join(_lines(c)) for c in row) for row in node["rows"])
            case _:
                for key in ("title", "text", "fields", "elements", "blocks", "child_blocks"):
                    yield from _lines(node.get(key))


def _inline(section: Json) -> str:
    def spell(element: Json) -> str:
        text = escape(element.get("text", ""))
        if element["type"] == "link":
            return f"<{escape(element['url'])}|{text}>"
        return INLINE[element["type"]].format_map(element) if element["type"] in INLINE else text

    return "".join(map(spell, section.get("elements", ())))
