"""The settings between the `---` lines at the top of an agent's file."""

import json
import re
from typing import Annotated, Any

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)

from agents.authoring.checks import agent_name
from agents.authoring.links import HttpFunc, Names, lower, split_names
from agents.errors import AgentError, Problem
from agents.models.base import DialectName
from agents.text import did_you_mean, one_line
from agents.transcript import Approver

MAX_CHARACTERS = 20_000
MAX_NESTING = 8
_JSON_WORD = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_CURLY = re.compile(r"(: ++|- ++|[\[,] *+)[“‘]([^“”\n]*?)[”’](?= *+(?:[,\]}]|$))", re.MULTILINE)


def _approvers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: lower(approver) for name, approver in value.items()}
    names = split_names(value)
    return dict.fromkeys(names, "asker") if all(isinstance(n, str) for n in names) else value


class FrontMatter(BaseModel):
    """Every key that an author may set. Values arrive as text, so `name: 007` stays as it is."""

    model_config = ConfigDict(defer_build=True)

    name: Annotated[str, AfterValidator(agent_name)] = ""
    description: Annotated[str, AfterValidator(str.strip)] = ""
    funcs: Names = []
    documents: Annotated[
        list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
    ] = []
    http: dict[str, HttpFunc] = {}
    mcp: dict[str, Names] = {}
    remote: dict[str, Names] = {}
    """Like `mcp`, the Funcs to use under the name of each server."""
    model: str | None = None
    dialect: Annotated[DialectName, BeforeValidator(lower)] = "auto"
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: int | None = Field(None, gt=0)
    drills: list[int] = []
    approval: Annotated[dict[str, Approver], BeforeValidator(_approvers)] = {}
    repeatable: Names = []
    private: Names = []


def read_front_matter(
    text: str, first_line: int, problems: list[Problem]
) -> tuple[FrontMatter, dict[str, int]]:
    """The settings that are valid, and the line of every key."""
    values: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for key, node, span in entries(text, first_line):
        line = first_line + span.start
        if key not in FrontMatter.model_fields:
            known = FrontMatter.model_fields
            hint = did_you_mean(key, known) or f" The keys are: {', '.join(known)}."
            problems.append(Problem(f"Unknown key `{one_line(key, 40)}`.{hint}", line))
        elif key in lines:
            problems.append(Problem(f"`{key}` is set twice. Remove one.", line))
        elif (value := plain(node)) not in ("", "~", "null"):
            values[key] = value
        lines[key] = line
        if key == "description" and re.match(r" +#\S", text[node.end_mark.index :]):
            message = "YAML drops what follows `#`. Put the description in quotes."
            problems.append(Problem(message, line))
    try:
        return FrontMatter.model_validate(values), lines
    except ValidationError as error:
        for fault in error.errors():
            key, message = str(fault["loc"][0]), fault["msg"].removeprefix("Value error, ")
            where = ".".join(map(str, fault["loc"])) if key == "http" else key
            if key in ("mcp", "remote"):
                message = f"List what to use under its server, as in `{key}: {{desk: [find]}}`."
            problems.append(Problem(f"`{one_line(where, 80)}`: {message}", lines[key]))
            values.pop(key, None)
        return FrontMatter.model_validate(values), lines


def entries(text: str, first_line: int) -> list[tuple[str, yaml.Node, range]]:
    """Each key with its value, and the lines of `text` that the two take up."""
    root = _compose(text, first_line)
    if root is None:
        return []
    if not isinstance(root, yaml.MappingNode):
        message = "Between the `---` lines, write `key: value`, with a space after the colon."
        raise AgentError([Problem(message, first_line + root.start_mark.line)])
    found = []
    for key, value in root.value:
        end = value.end_mark.line + bool(value.end_mark.column)
        found.append((str(plain(key)).lower(), value, range(key.start_mark.line, end)))
    return found


def plain(node: yaml.Node, typed: bool = False) -> Any:
    """Every value is text, but for the bare numbers and truths in the `body` of a request."""
    if isinstance(node, yaml.MappingNode):
        return {str(plain(k)): plain(v, typed or lower(k.value) == "body") for k, v in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [plain(item, typed) for item in node.value]
    bare = typed and isinstance(node, yaml.ScalarNode) and not node.style
    return json.loads(node.value) if bare and _JSON_WORD.fullmatch(node.value) else node.value


def write_front_matter(values: dict[str, Any]) -> str:
    """A line for each key that has a value."""
    lines = []
    for key, value in values.items():
        if value or value == 0:
            # Double quotes are the only style that keeps any text on one line, as it is.
            odd = isinstance(value, str) and (not value.isprintable() or re.search("[“‘]", value))
            flow = yaml.safe_dump(
                [value],
                default_flow_style=True,
                default_style='"' if odd else None,
                allow_unicode=not odd,
                width=float("inf"),
            )
            lines.append(f"{key}: {flow.strip()[1:-1]}")
    return "\n".join(lines)


def _compose(text: str, first_line: int) -> yaml.Node | None:
    def refuse(message: str, mark: Any = None) -> AgentError:
        line = min(mark.line, text.count("\n")) if mark else 0
        return AgentError([Problem(message, first_line + line)])

    if len(text) > MAX_CHARACTERS:
        raise refuse(f"The front matter is over {MAX_CHARACTERS:,} characters. Shorten it.")
    text = text.replace("\xa0", " ").replace("\t", " ")
    text = _CURLY.sub(
        lambda found: f"{found[1]}'{found[2]}'" if "'" not in found[2] else found[0], text
    )
    depth = 0
    try:
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise refuse(f"This is nested over {MAX_NESTING} deep.", event.start_mark)
            if isinstance(event, yaml.AliasEvent):
                message = (
                    "YAML aliases are not allowed. Put a value that starts with `*` in quotes."
                )
                raise refuse(message, event.start_mark)
        node: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        raise refuse(
            f"This is not valid YAML: {error.problem}. Write `key: value`, and put a value that"
            " holds `:` or other punctuation in quotes.",
            error.context_mark or error.problem_mark,
        ) from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise refuse("The front matter holds a character that YAML forbids. Remove it.") from None
    return node
