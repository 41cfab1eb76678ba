"""Files that people attach: documents, tables and images."""

import asyncio
import json
from datetime import date
from io import BytesIO
from zipfile import ZipFile

import pytest
import xlsxwriter
from PIL import Image
from pypdf import PdfWriter

from agents import call
from bot.features.documents.converting import Converted, Converter, Section, convert
from bot.features.heavy import AT_ONCE
from tests.fakes.embeddings import FakeEmbeddings
from tests.fakes.model import Line
from tests.fakes.site import on_slack

SALES = "Sales\n\nwho;amount\nZoë;1.200,10 €\nBo;0,20 €\nSumme;1.200,30 €\n".encode("cp1252")


async def attach(bot, files, *calls, where="general"):
    """The calls' results."""
    bot.model.script(*([list(calls)] if calls else []), "Done")
    await bot.answer_to(await bot.chat.say("alice", "Look", where, mention=True, files=files))
    return [each["content"] for each in bot.model.requests[-1].get("messages", [])[-len(calls) :]]


def offered(model):
    return {tool["function"]["name"] for tool in model.requests[-1]["tools"]}


def photo():
    Image.effect_noise((2000, 500), 50).save(saved := BytesIO(), "PNG", compress_level=0)
    return saved.getvalue()


def spreadsheet():
    """An OpenDocument one, whose number would be ambiguous as text."""
    text = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    amount = '<table:table-cell office:value-type="float" office:value="1.234"/>'
    rows = text.format("who") + text.format("kg"), text.format("Al") + amount
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with ZipFile(saved := BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<table:table table:name="A">{table}</table:table>')
    return saved.getvalue()


@on_slack
async def test_a_table_is_summed_in_the_sandbox(bot, model):
    whole, total, printed, wrong, escape = await attach(
        bot,
        {"sales.csv": SALES},
        call("read_file", file="#doc1"),
        call("query_table", file="sales.csv", code="é = 0; sum(r['amount'] for r in rows)"),
        call("query_table", file="doc1", code="for r in rows:\n    print(r['who'])"),
        call("query_table", file="doc1", code="x = 1\nrows[0]['Amount']"),
        call("query_table", file="doc1", code="import socket"),
    )
    assert 'Totals: {"amount": 1200.3}' in whole
    assert total.startswith("1200.3\n")
    assert "Left out row 6 (Summe" in total
    assert printed.startswith("Zoë\nBo\n")
    assert "(line 2)" in wrong
    assert "`amount` (number)" in wrong
    assert "no module `socket`" in escape
    assert offered(model) >= {"read_file", "query_table", "chart"}
    assert (1,) in bot.sql("SELECT holds_private FROM session")


@on_slack
async def test_a_workbook_as_people_lay_it_out_gives_the_clean_total(bot):
    with xlsxwriter.Workbook(saved := BytesIO(), {"default_date_format": "dd.mm.yy"}) as book:
        book.add_worksheet("Empty")
        sheet, euros = book.add_worksheet("Sales"), book.add_format({"num_format": "#,##0.00 €"})
        sheet.merge_range("B1:D1", "Sales in winter")
        sheet.write_row("B3", ["day", "who", "amount"])
        sheet.write_row("B4", [date(2024, 1, 31), "Zoë"])
        sheet.write("D4", 1200.5, euros)
        sheet.write_row("B6", ["13.02.2024", "Bo", "-3,25"])  # Pasted in as text.
        sheet.write_row("B7", [date(2024, 2, 2), "Cy"])
        sheet.write_formula("D7", "=5*8", euros, 40)
        sheet.write("B8", "Total")
        sheet.write_formula("D8", "=SUM(D4:D7)+D6", euros, 1237.25)
        sheet.write("B10", "Source: the till")
    [whole] = await attach(bot, {"Sales.XLSX": saved.getvalue()}, call("read_file", file="#doc1"))
    assert whole.splitlines()[1:5] == [
        '["2024-01-31", "Zoë", 1200.5]',
        '["2024-02-13", "Bo", -3.25]',
        '["2024-02-02", "Cy", 40]',
        'Totals: {"amount": 1237.25}',
    ]
    assert "Left out row 8 (Total" in whole


async def test_only_a_few_files_are_read_at_once(monkeypatch):
    reading, counts = set(), []

    async def read(converter, *_):
        reading.add(converter)
        await asyncio.sleep(0)
        counts.append(len(reading))
        reading.remove(converter)
        return Converted([Section("Text")], [], False)

    monkeypatch.setattr(Converter, "convert", read)
    await asyncio.gather(*(convert("a.txt", b"") for _ in range(40)))
    assert (len(counts), max(counts)) == (40, AT_ONCE)


async def test_a_file_is_kept_at_once_and_only_for_its_conversation(bot, model):
    await attach(bot, {"notes.txt": b"The code is 4711."}, where="dm")
    assert bot.sql("SELECT content, url FROM file") == [(b"The code is 4711.", "")]
    assert offered(model) & {"read_file", "view_image", "query_table", "chart"} == {"read_file"}
    [other] = await attach(bot, {"a.txt": b"a"}, call("read_file", file="notes.txt"))
    assert other == "Error: name one of the files: #doc1 (a.txt)."
    await bot.ask("And now?", "dm")
    assert "read_file" in offered(model)
    await bot.ask("reset", "dm")
    await bot.ask("And now?", "dm")
    assert "read_file" not in offered(model)


@on_slack
@pytest.mark.further
async def test_a_short_document_is_read_and_a_long_one_searched(unstarted):
    long = "Nothing to see here. " * 3000
    files = {"a.txt": b"Short.", "b.txt": f"{long}The ferry costs nine pounds. {long}".encode()}
    example = "Q: Sum up #doc1\nAsk Func[fixie_query_embed]: #doc1\nFunc[fixie_query_embed] says: x"
    unstarted.add_file("old.md", f"I read.\n\n## Examples\n\n{example}\nA: x\n")
    async with FakeEmbeddings() as server:
        unstarted.settings["embeddings"] = server.settings.model_dump(exclude_defaults=True)
        unstarted.settings["agents"]["default"] = "old"
        await unstarted.start()
        searching = call("fixie_query_embed", query="ferry cost in #doc2")
        short, found = await attach(unstarted, files, call("read_file", file="#doc1"), searching)
    assert short == "Short."
    assert "nine pounds" in found
    assert len(found) < 7_000


@on_slack
@pytest.mark.further
async def test_spreadsheets_and_files_that_cannot_be_read(bot, monkeypatch):
    monkeypatch.setattr("bot.features.attachments.fetching.MOST_BYTES", 1_000_000)
    locked = PdfWriter()
    locked.encrypt("secret")
    locked.write(saved := BytesIO())
    cases = {
        "kg.ods": (spreadsheet(), 'Totals: {"kg": 1.234}'),
        "locked.pdf": (saved.getvalue(), "password"),
        "broken.xlsx": (b"nonsense", "damaged"),
        "broken.png": (b"nonsense", "damaged"),
        "song.mp3": (b"\xff\xfb", "Cannot read song.mp3"),
        "huge.txt": (b"x" * 1_000_001, "over 1 MB"),
    }
    files = {name: content for name, (content, _) in cases.items()}
    said = await attach(bot, files, *(call("read_file", file=name) for name in cases))
    for (_, expected), result in zip(cases.values(), said, strict=True):
        assert expected in result


@on_slack
@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_an_image_is_shown_in_one_request(unstarted, model, api):
    unstarted.settings["model"]["api"] = api
    unstarted.settings["limits"]["user_tokens_per_day"] = 50_000
    await unstarted.start()
    model.script(
        call("view_image", file="#image1", question="What is it?"), Line("Snow", prompt_tokens=900)
    )
    await attach(unstarted, {"tv.png": photo()})
    _, seeing, last = map(json.dumps, model.requests)
    assert ('"image_url": {' if api == "chat" else '"input_image"') in seeing
    assert "data:image/jpeg;base64," in seeing
    assert ("Snow" in last, "base64" in last) == (True, False)


@on_slack
async def test_a_model_that_takes_no_images_says_so(bot, model):
    refusal = Line(status=400, error={"message": "image_url is only supported by certain models."})
    model.script(call("view_image", file="#image1", question="What is it?"), refusal)
    await attach(bot, {"tv.png": photo()})
    assert "cannot see it" in bot.prompt()
