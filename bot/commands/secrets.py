"""Storing and removing the secrets that agents send to other systems."""

from bot.commands.call import Call
from bot.commands.forms import offer_again, typed_values
from bot.commands.table import PAGE, command, hidden
from bot.commands.wording import paged
from bot.features.browsing.settings import host_of
from bot.features.systems.feature import Systems
from bot.features.systems.secrets import BEARER, SENT_AS, Secret
from bot.markdown import code
from bot.redaction import SHORTEST
from bot.ui import Button, Field, Form, Menu, Option, Reply
from storage import systems

FORM = Form(
    "Store a secret",
    "agent-admin secret-add",
    (
        Field("name", "Name", hint="What agents call it, such as tracker", required=True),
        Field("host", "The one host it goes to", hint="Such as api.example.com", required=True),
        Field("value", "Value", hint="It is never shown again", required=True),
        Field("sent_as", "Sent as", value=BEARER, hint="Or a header such as X-Api-Key, or ?key"),
    ),
)


@command("agent-admin", "secret", "Store or remove a secret for another system", PAGE)
async def secret(call: Call, page: str = "") -> Reply:
    stored = await call.service.db.read(systems.secrets, workspace=call.place.workspace)
    if not stored:
        return await add_secret(call)
    shown, more = paged(stored, page, "agent-admin secret")
    lines = (f"- {code(s.name)} goes to {code(s.host)} as {code(s.sent_as)}" for s in shown)
    add = Button("Add or replace", FORM.command, "primary")
    remove = Menu("Remove", "agent-admin secret-drop", tuple(Option(s.name, s.name) for s in shown))
    return Reply("\n".join(lines), (add, remove, *more))


@command("agent-admin", "secret-add")
async def add_secret(call: Call) -> Reply:
    if not call.request.submitted:
        return await call.offer(FORM, "Enter the secret in a form, never in a message.")
    typed, errors = typed_values(call, FORM)
    try:
        typed["host"] = host_of(typed["host"])
    except ValueError:
        errors["host"] = "Give one host, such as api.example.com."
    if not SENT_AS.fullmatch(sent_as := typed["sent_as"] or BEARER):
        errors["sent_as"] = f"Write {BEARER}, a header such as X-Api-Key, or ?key."
    value = typed["value"]
    if sent_as == BEARER:
        value = value.removeprefix("Bearer ")
    if len(value) < SHORTEST or not (value.isascii() and value.isprintable()):
        errors["value"] = f"A secret is one line of {SHORTEST} or more ASCII characters."
    elif value in f"{typed['name']} {typed['host']} {sent_as}":
        errors["value"] = "Put the value in this field alone, since the others are shown."
    if errors:
        # Forms are stored, and the value may have been pasted into any field that is at fault.
        safe = {k: v for k, v in typed.items() if k not in errors and not (value and value in v)}
        return await offer_again(call, FORM, safe | {"value": ""}, errors)

    name, host = typed["name"], typed["host"]
    await call.service.feature(Systems).vault.put(
        call.place.workspace, Secret(name, host, value, sent_as)
    )
    await call.audit(f"stored the secret {name} for {host}")
    return Reply(f"Stored. Requests to {code(host)} can use it with {code(f'secret: {name}')}.")


@command("agent-admin", "secret-drop", "", hidden("name"))
async def drop_secret(call: Call, name: str) -> Reply:
    await call.service.db.write(systems.drop_secret, call.place.workspace, name)
    await call.audit(f"removed the secret {name}")
    return Reply(f"Removed the secret {code(name)}.")
