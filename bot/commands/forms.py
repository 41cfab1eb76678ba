"""Reading the form for a secret or a server, and giving it back with its faults."""

from dataclasses import replace

from agents.authoring.checks import agent_name
from bot.commands.call import Call
from bot.markdown import escape
from bot.ui import Form, Reply


def typed_values(call: Call, form: Form) -> tuple[dict[str, str], dict[str, str]]:
    """A form's values, and what is wrong with its name."""
    typed = {field.name: call.request.values.get(field.name, "").strip() for field in form.fields}
    try:
        return typed | {"name": agent_name(typed["name"])}, {}
    except ValueError:
        return typed, {"name": "Use up to 40 letters (a to z), digits, - and _."}


async def offer_again(
    call: Call, form: Form, values: dict[str, str], errors: dict[str, str]
) -> Reply:
    redact = call.service.redact
    fields = tuple(
        replace(f, value=redact(values.get(f.name, f.value)), error=redact(errors.get(f.name, "")))
        for f in form.fields
    )
    faults = "\n".join(f"- {f.label}: {escape(f.error)}" for f in fields if f.error)
    return await call.offer(replace(form, fields=fields), f"Nothing was saved.\n{faults}", "Fix it")
