"""What was spent and changed, and the caps on spending."""

import asyncio
import csv
import io
import re
import time
from collections.abc import Iterable
from dataclasses import fields
from itertools import groupby

from agents.text import one_line, plural
from bot.commands.call import Call, Refusal
from bot.commands.table import PAGE, command
from bot.commands.wording import PAGE_SIZE, names, number, page_number
from bot.markdown import code, escape, fence
from bot.policy import Cap, Policy
from bot.spend import in_words
from bot.ui import Button, File, Param, Reply
from storage import audit, spend
from storage.spend import Figures, day_of

DAYS = Param("days", "How many days to cover, 7 by default", required=False)
CHARTED_DAYS = 14
BAR = 16

_AMOUNT = re.compile(
    r"(\$)?(\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?) ?([km])?(?: ?(\$|usd|dollars?|tokens?))?"
)


@command("agent", "usage", "See what you have used", DAYS)
async def own_usage(call: Call, days: str = "7") -> Reply:
    found = await _figures(call, days, call.person.id)
    today = _sum(each for (day, _), each in found.items() if day == day_of(time.time()))
    ceiling = Cap(call.service.config.limits.user_tokens_per_day)
    caps = [in_words(c) for c in (call.policy.caps.get("user"), ceiling) if c and c != Cap()]
    text = f"Today: {plural(today.turns, 'question')}, {_cost(today)}" + "".join(
        f", against {cap}" for cap in caps[:1]
    )
    return Reply("\n\n".join((f"{escape(text)}.", *_by_agent(found, days))))


@command("agent-admin", "usage", "See turns, cost and quality by agent", DAYS)
async def usage(call: Call, days: str = "7") -> Reply:
    found = await _figures(call, days)
    if not found:
        return Reply(f"Nothing was asked in the last {plural(number(days), 'day')}.")
    return await asyncio.to_thread(_report, found, days)


def _report(found: dict[tuple[str, str], Figures], days: str) -> Reply:
    text = "\n\n".join((*_by_agent(found, days), _chart(found, number(days))))
    return Reply(text, files=(File("usage.csv", _as_csv(found)),))


async def _figures(call: Call, days: str, person: str = "") -> dict[tuple[str, str], Figures]:
    if not 1 <= number(days) <= 3_650:
        raise Refusal("Give a number of days from 1 to 3650.")
    return await call.service.db.read(spend.figures, call.place.workspace, number(days), person)


def _sum(parts: Iterable[Figures]) -> Figures:
    rows = [vars(part).values() for part in parts]
    return Figures(*map(sum, zip(*rows, strict=True)))


def _grouped(found: dict[tuple[str, str], Figures], by: int) -> dict[str, Figures]:
    groups: dict[str, list[Figures]] = {}
    for key, each in found.items():
        groups.setdefault(key[by], []).append(each)
    return {name: _sum(parts) for name, parts in groups.items()}


def _by_agent(found: dict[tuple[str, str], Figures], days: str) -> list[str]:
    busiest = sorted(_grouped(found, 1).items(), key=lambda item: -item[1].tokens)
    lines = [
        f"- **{escape(name) or 'Drafting and summaries'}** · {escape(_line(each))}"
        for name, each in busiest[:10]
    ]
    if len(busiest) > 10:
        lines.append(
            f"- {len(busiest) - 10:,} others: {escape(_line(_sum(e for _, e in busiest[10:])))}"
        )
    return [f"**Last {plural(number(days), 'day')}**\n" + "\n".join(lines)] if lines else []


def _line(each: Figures) -> str:
    facts = (
        each.turns and plural(each.turns, "turn"),
        _cost(each),
        each.turns and f"{each.seconds / each.turns:.1f} s each",
        each.failures and f"{each.failures:,} failed",
        each.thumbs_up and f"👍 {each.thumbs_up:,}",
        each.thumbs_down and f"👎 {each.thumbs_down:,}",
    )
    return " · ".join(str(fact) for fact in facts if fact)


def _cost(each: Figures) -> str:
    return plural(each.tokens, "token") + (f" (${each.dollars:,.2f})" if each.dollars else "")


def _chart(found: dict[tuple[str, str], Figures], days: int) -> str:
    """Bars of text, which every platform and a phone can show."""
    by_day = _grouped(found, 0)
    dates = [day_of(time.time() - 86_400 * ago) for ago in reversed(range(min(days, CHARTED_DAYS)))]
    counts = {date: by_day.get(date, Figures()).turns for date in dates}
    most = max(*counts.values(), 1)
    bars = (f"{date[5:]} {'█' * -(-n * BAR // most):<{BAR}} {n:,}" for date, n in counts.items())
    return "**Turns a day**\n" + fence("\n".join(bars))


def _as_csv(found: dict[tuple[str, str], Figures]) -> bytes:
    writer = csv.writer(sheet := io.StringIO())
    writer.writerow(["day", "agent", *(field.name for field in fields(Figures))])
    for (day, agent), each in sorted(found.items()):
        # A spreadsheet would run a name that starts like a formula.
        name = f"'{agent}" if agent.startswith(("=", "+", "-", "@")) else agent
        writer.writerow([day, name, *(round(value, 4) for value in vars(each).values())])
    return sheet.getvalue().encode("utf-8-sig")


@command(
    "agent-admin",
    "cap",
    "Limit a day's spend",
    Param(
        "scope",
        "user (each one), channel (this one), workspace, or an agent's name",
        required=False,
    ),
    Param("amount", "Such as 50k tokens, $5 or none", "text", required=False),
)
async def cap(call: Call, scope: str = "", amount: str = "") -> Reply:
    if not scope:
        return await _list_caps(call)
    if not amount:
        example = call.spelled("agent-admin cap user 50k")
        raise Refusal(f"Give whom to cap, and then how much, as in {example}.")
    scope = scope.casefold()
    fixed = {"user": "user", "workspace": "workspace", "channel": f"channel:{call.place.channel}"}
    try:
        key = fixed.get(scope) or f"agent:{(await call.edited_agent(scope)).name}"
    except Refusal as error:
        raise Refusal(f"{error} You can also cap `user`, `channel` or `workspace`.") from None
    chosen = _read_amount(amount)
    _check_cap(call, key, chosen)

    def apply(policy: Policy) -> None:
        policy.caps = {name: c for name, c in (policy.caps | {key: chosen}).items() if c != Cap()}

    words = in_words(chosen) if chosen != Cap() else "no cap of its own"
    who = await _capped(call, key)
    await call.change_policy(f"gave {who} {words}", apply)
    return Reply(escape(f"Now {who} has {words}."))


async def _list_caps(call: Call) -> Reply:
    caps = list(call.policy.caps.items())
    lines = [escape(f"{await _capped(call, key)} has {in_words(c)}") for key, c in caps[:PAGE_SIZE]]
    lines += [f"and {len(caps) - PAGE_SIZE:,} more"] if len(caps) > PAGE_SIZE else []
    listing = "\n".join(f"- {line}" for line in lines) or "No caps are set."
    how = f"{call.spelled('agent-admin cap user 50k')} or {code('cap workspace $5')}"
    return Reply(f"{listing}\n\nTo set one: {how}")


async def _capped(call: Call, key: str) -> str:
    kind, _, name = key.partition(":")
    if kind == "channel":
        name = await names(call, name)
    return "each person" if kind == "user" else f"the {kind} {name}".strip()


def _read_amount(text: str) -> Cap:
    if text.casefold() in ("none", "off"):
        return Cap()
    match = _AMOUNT.fullmatch(" ".join(text.casefold().split())[:30])
    in_dollars = bool(match and (match[1] or (match[4] or "t")[0] != "t"))
    # 1.000 is a thousand in some countries and one in others.
    if not match or (not match[3] and re.search(r"\.\d{3}" if in_dollars else r"\.", match[2])):
        raise Refusal(f"I cannot read {code(text[:30])}. Write it as `50k`, `$2.50` or `none`.")
    value = float(match[2].replace(",", "")) * {"k": 1e3, "m": 1e6, None: 1}[match[3]]
    if not (value if in_dollars else round(value)):
        raise Refusal("A cap of nothing would be a pause. Give more, or `none` to lift the cap.")
    return Cap(dollars=value) if in_dollars else Cap(tokens=round(value))


def _check_cap(call: Call, key: str, chosen: Cap) -> None:
    config, service = call.service.config, call.service
    limits = config.limits
    ceiling = limits.user_tokens_per_day if key == "user" else limits.workspace_tokens_per_day
    if 0 < ceiling < chosen.tokens:
        raise Refusal(f"The operator's ceiling is {ceiling:,} tokens a day. Stay within it.")
    unpriced = {m.name for m in (service.model, *service.models.values())} - {*config.prices}
    if chosen.dollars and unpriced:
        raise Refusal(
            f"I know no price for {code(min(unpriced))}. Cap tokens, or have the operator add it "
            "under `[prices]`."
        )


@command("agent-admin", "audit", "See who changed what, and when", PAGE)
async def audit_log(call: Call, page: str = "") -> Reply:
    at = page_number(page)
    changes = await call.service.db.read(
        audit.latest, call.place.workspace, (at - 1) * PAGE_SIZE, PAGE_SIZE + 1
    )
    lines = []
    for day, of_day in groupby(changes[:PAGE_SIZE], lambda change: day_of(change.at)):
        lines.append(f"\n**{day}** (UTC)")
        lines += (
            f"- {time.strftime('%H:%M', time.gmtime(each.at))} **{escape(each.name)}** "
            + escape(one_line(each.what, 300))
            for each in of_day
        )
    older = (Button("Older", f"agent-admin audit {at + 1}"),) if len(changes) > PAGE_SIZE else ()
    return Reply("\n".join(lines).strip() or "Nothing has been changed yet.", older)
