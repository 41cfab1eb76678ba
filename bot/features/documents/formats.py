"""The child of `converting`: a reader for each kind of file, yielding texts and their pages."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from typing import Any, TypeAlias

from bot.features.browsing.pages import parse_page

Sections: TypeAlias = Iterator[tuple[str, str]]

LOCKED = "it is protected by a password. Save a copy without one."
TOO_MUCH = "it holds too much. Split it."
ENCRYPTED_OFFICE_FILE = "EncryptedPackage".encode("utf-16-le")


class Refused(Exception):
    pass


def pdf(content: bytes) -> Sections:
    from pypdf import PdfReader

    reader = PdfReader(BytesIO(content))
    if reader.is_encrypted and not reader.decrypt(""):
        raise Refused(LOCKED)
    for number, page in enumerate(reader.pages, 1):
        yield page.extract_text(), f"page {number}"


def word(content: bytes) -> Sections:
    import mammoth  # type: ignore[import-untyped]

    html = mammoth.convert_to_html(BytesIO(content), convert_image=lambda _: []).value
    return _by_heading(parse_page(html.encode(), charset="utf-8", links=False).text)


def slides(content: bytes) -> Sections:
    from pptx import Presentation

    for number, slide in enumerate(Presentation(BytesIO(content)).slides, 1):
        notes = slide.has_notes_slide and slide.notes_slide.notes_text_frame
        texts = [*_texts(slide.shapes), notes.text if notes else ""]
        yield "\n\n".join(filter(None, texts)).replace("\v", "\n"), f"slide {number}"


def _texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if shape.has_text_frame:
            yield shape.text_frame.text
        elif hasattr(shape, "table"):
            yield _table([cell.text for cell in row.cells] for row in shape.table.rows)
        else:
            yield from _texts(getattr(shape, "shapes", ()))


def sheets(content: bytes) -> Sections:
    return ((_table(rows), f"sheet {name}") for rows, name in _grids(content))


def cells(content: bytes) -> Sections:
    """Each sheet as JSON, in which a number stays a number."""
    return ((json.dumps(rows, default=str), name) for rows, name in _grids(content))


def _grids(content: bytes) -> Iterator[tuple[list[Any], str]]:
    from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(BytesIO(content))
    except PasswordError:
        raise Refused(LOCKED) from None
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:
            yield book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False), sheet.name


def _table(rows: Iterable[Iterable[object]]) -> str:
    def shown(cell: object) -> str:
        return f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).split())

    cells = ([shown(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells if any(row))


def markdown(content: bytes) -> Sections:
    return _by_heading(_decoded(content))


def _by_heading(source: str) -> Sections:
    from markdown_it import MarkdownIt

    lines = source.split("\n")
    # The line that closes front matter would make a heading of it.
    plain = re.sub(r"\A(---\n(?:.+\n)+?)---$", r"\1", source, flags=re.MULTILINE)
    tokens = MarkdownIt().disable("inline").parse(plain)
    start, above = 0, dict[str, str]()
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.map:
            words = "\n".join(lines[start : token.map[0]]).strip()
            # A bare heading lives on in the pages of those below it.
            if "\n" in words or not above or token.tag <= max(above):
                yield words, " › ".join(above.values())
            title = " ".join(re.sub("[*`]", "", tokens[index + 1].content).split())
            above = {tag: each for tag, each in above.items() if tag < token.tag}
            above[token.tag], start = title[:150], token.map[0]
    yield "\n".join(lines[start:]), " › ".join(above.values())


def text(content: bytes) -> Sections:
    yield _decoded(content), ""


def _decoded(content: bytes) -> str:
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig"))


def whole_page(content: bytes, url: str, charset: str | None) -> Sections:
    page = parse_page(content, url, charset)
    yield page.text, page.title[:150]


READERS: dict[str, Callable[[bytes], Sections]] = {
    reader.__name__: reader for reader in (pdf, word, slides, sheets, cells, markdown, text)
}


def read(kind: str, content: bytes, url: str, charset: str | None, max_chars: int) -> object:
    """The sections that hold text, or why the file cannot be read."""
    sections: list[tuple[str, str]] = []
    reply: dict[str, object] = {"sections": sections}
    found: Sections
    try:
        if kind == "html":
            html = parse_page(content, url, charset, links=False)
            reply |= {"links": html.links, "asks_password": html.asks_password}
            found = ((words, page or html.title[:150]) for words, page in _by_heading(html.text))
        else:
            found = whole_page(content, url, charset) if kind == "page" else READERS[kind](content)
        for words, page in found:
            if (max_chars := max_chars - len(words) - len(page)) < 0:
                return TOO_MUCH
            if words := words.strip():
                sections.append((words, page))
    except Refused as refusal:
        return str(refusal)
    except (MemoryError, RecursionError):
        return TOO_MUCH
    except Exception as error:  # Each library has many ways to say that a file is damaged.
        if isinstance(error, UnicodeDecodeError) and kind in ("markdown", "text"):
            return "its text is not UTF-8. Save it as UTF-8."
        if ENCRYPTED_OFFICE_FILE in content:
            return LOCKED
        return "it is damaged, or not the kind of file that its name says. Save it again."
    return reply


def serve(max_memory: int, max_chars: int) -> None:
    if sys.platform != "win32":
        import resource

        os.nice(10)
        with suppress(ValueError, OSError):  # macOS refuses.
            resource.setrlimit(resource.RLIMIT_AS, (max_memory, max_memory))
    requests, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    for request in requests:
        kind, size, url, charset = json.loads(request)
        reply = read(kind, requests.read(size), url, charset, max_chars)
        replies.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\n")
        replies.flush()


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
