"""Files as text, and text as passages."""

from contextlib import aclosing
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pptx
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from agents.embeddings import embedder
from bot.features.documents import converting
from bot.features.documents.converting import Converter, Section, Unreadable, convert
from bot.features.documents.passages import PASSAGE_CHARS, split
from bot.features.documents.ranking import best_passages
from storage import keywords
from tests.fakes.embeddings import FakeEmbeddings


def pdf(*pages, password=None):
    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, drawn = writer.add_blank_page(300, 300), StreamObject()
        drawn.set_data(f"BT /F 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page.update(named(Resources=named(Font=named(F=font))))
        page.replace_contents(drawn)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := BytesIO())
    return file.getvalue()


def word(body):
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as package:
        document = f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
        package.writestr("word/document.xml", document)
    return file.getvalue()


def slides():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Fares"
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "Bute"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.notes_slide.notes_text_frame.text = "Say it slowly"
    deck.save(file := BytesIO())
    return file.getvalue()


def workbook():
    with xlsxwriter.Workbook(file := BytesIO()) as book:
        book.add_worksheet("Fares").write_row(2, 0, ["Bute", 12, 0.1 + 0.2])
        hidden = book.add_worksheet("Salaries")
        hidden.write(0, 0, "secret")
        hidden.hide()
    return file.getvalue()


async def test_each_kind_of_file_gives_its_text_and_pages():
    heading = '<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Café</w:t></w:r></w:p>'
    tracked = "<w:ins><w:r><w:t>new</w:t></w:r></w:ins><w:del><w:r><w:t>old</w:t></w:r></w:del>"
    markdown = "\ufeff# A\r\none\r\n```\r\n# code\r\n```\r\n## B\r\ntwo\r\n# C\r\n## D"
    html = "<meta charset=latin1><title>T</title><nav>Menu</nav><p>é<script>x()</script>"
    files = {
        "a.PDF": (pdf("One", "", "Three"), [("One", "page 1"), ("Three", "page 3")]),
        "no-copying.pdf": (pdf("One", password=""), [("One", "page 1")]),
        "a.docx": (word(f"{heading}<w:p>{tracked}</w:p>"), [("# Café\n\nnew", "Café")]),
        "a.pptx": (slides(), [("Fares\n\n| Bute |\n\nGrouped\n\nSay it slowly", "slide 2")]),
        "a.xlsx": (workbook(), [("| Bute | 12 | 0.3 |", "sheet Fares")]),
        "a.md": (
            markdown.encode(),
            [("# A\none\n```\n# code\n```", "A"), ("## B\ntwo", "A › B"), ("## D", "C › D")],
        ),
        "a.html": (html.encode("latin1"), [("é", "T")]),
        "a.txt": (b"\xef\xbb\xbfa\r\nb", [("a\nb", "")]),
    }
    async with aclosing(Converter()) as converter:
        for name, (content, expected) in files.items():
            sections = (await converter.convert(name, content)).sections
            assert sections == [Section(*each) for each in expected]


async def test_a_file_that_cannot_be_read_names_the_cause(monkeypatch):
    monkeypatch.setattr(converting, "MAX_BYTES", 10_000)
    monkeypatch.setattr(converting, "MAX_CHARS", 1_000)
    files = {
        "locked.pdf": (pdf("One", password="x"), "password"),
        "locked.docx": ("EncryptedPackage".encode("utf-16-le"), "password"),
        "cut.pdf": (pdf("One")[:200], "damaged"),
        "old.txt": ("café".encode("cp1252"), "Save it as UTF-8"),
        "a.exe": (b"MZ", "not supported"),
        "large.txt": (b"a" * 10_001, "larger than"),
        "packed.docx": (word(f"<w:p><w:r><w:t>{'a' * 50_000}</w:t></w:r></w:p>"), "too much"),
    }
    async with aclosing(Converter()) as converter:
        for name, (content, cause) in files.items():
            with pytest.raises(Unreadable, match=f"{name}.*{cause}"):
                await converter.convert(name, content)
    with pytest.raises(Unreadable, match="OCR"):
        await convert("scan.pdf", pdf(""))


async def test_the_file_after_a_slow_one_is_read(monkeypatch):
    async with aclosing(Converter()) as converter:
        with monkeypatch.context() as patch, pytest.raises(Unreadable, match="too much time"):
            patch.setattr(converting, "MAX_SECONDS", 0.02)
            await converter.convert("slow.md", b"- a\n" * 200_000)
        assert (await converter.convert("a.txt", b"fine")).sections == [Section("fine")]


@settings(max_examples=50)
@given(
    st.lists(st.tuples(st.sampled_from(["a", "b. ", "\n\n", "\n", "。", " "]), st.integers(1, 700)))
)
def test_passages_are_short_and_lose_nothing(runs):
    text = "".join(piece * times for piece, times in runs)
    passages = [passage.text for passage in split([Section(text)])]
    assert all(0 < len(passage) <= PASSAGE_CHARS for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())


def test_each_passage_of_a_sheet_has_its_header():
    rows = ["| Fares |  |", "| Port | Price |", *(f"| Port {n} | {n} |" for n in range(200))]
    passages = split([Section("\n".join(rows), "sheet Fares")])
    assert len(passages) == 4
    assert all(passage.text.count("| Port | Price |\n") == 1 for passage in passages)


@pytest.mark.parametrize("query", ['"fares', "fares NOT (", "page: fares*", "Fare\0 -x ^y _"])
def test_a_query_is_only_words(query):
    assert [*keywords.rank([("", "ports"), ("", "fares")], query, 5)] == [1]


async def test_the_best_of_many_passages_is_found_without_embedding_all():
    passages = [Section(f"Filler number {n}") for n in range(500)] + [Section("Dogs sail free")]
    async with FakeEmbeddings() as fake:
        model = embedder(fake.settings)
        assert await best_passages("may my dog sail?", passages, model, 1) == passages[-1:]
        await model.close()
    assert len(fake.texts) == 101
