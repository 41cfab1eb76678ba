"""A table gives the same total however it was saved, or says why not."""

from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import FuncError
from bot.features.attachments.columns import date, number
from bot.features.attachments.layout import csv_rows, rows_of
from bot.features.attachments.tables import read_table

further = pytest.mark.further

CLEAN = "day,who,amount\n2024-01-31,Zoë,1200.50\n2024-02-01,Bo,-3.25\n2024-02-02,Cy,40\n"
GERMAN = "day;who;amount\n31.01.2024;Zoë;1.200,50 €\n01.02.2024;Bo;-3,25 €\n02.02.2024;Cy;40 €\n"
AMERICAN = 'day,who,amount\n1/31/24,Zoë,"$1,200.50"\n2/1/24,Bo,($3.25)\n2/2/24,Cy,$40\n'
FRENCH = "day;who;amount\n31 Jan 2024;Zoë;1\u202f200,5\n1-Feb-24;Bo;−3,25\nFeb 2nd, 2024;Cy;40\n"
SAVED = {
    "bom": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": GERMAN.encode("cp1252"),
    "hint": f"sep=;\n{GERMAN}".encode(),
    "american": AMERICAN.encode(),
    "french": FRENCH.encode(),
    "title": f"Sales, by day\nPrinted:,today\n\n{CLEAN}".encode(),
    "padded title": f"Sales;;\n;;\n{GERMAN}".encode(),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n").encode(),
    "total": f"{CLEAN}Total,,1237.25\n\nSource: the till\n".encode(),
    "margin": indent(f"Sales\n{CLEAN}Total,,1237.25\nSource: the till\n", ",,").encode(),
    "unnamed total": f"{GERMAN};;1.237,25 €\n".encode(),
    "subtotal": CLEAN.replace("2024-02-02", "Subtotal,,1197.25\n2024-02-02").encode(),
    "second header": CLEAN.replace("2024-02-02", "day,who,amount\n2024-02-02").encode(),
}


def read(text, **options):
    return read_table(csv_rows(text if isinstance(text, bytes) else text.encode()), **options)


@pytest.mark.parametrize("how", SAVED)
def test_every_way_of_saving_gives_the_same_rows(how):
    assert read(SAVED[how]).columns == {
        "day": ["2024-01-31", "2024-02-01", "2024-02-02"],
        "who": ["Zoë", "Bo", "Cy"],
        "amount": [1200.5, -3.25, 40],
    }


@pytest.mark.parametrize(
    ("cell", "option", "value"),
    [
        ("1.234", {"decimal": ","}, 1234),
        ("1,234", {"decimal": ","}, 1.234),
        ("01/02/2024", {"first": "month"}, "2024-01-02"),
    ],
)
def test_what_is_ambiguous_is_withheld_until_someone_says(cell, option, value):
    text = f"who;it\nAl;{cell}\n"
    assert "it" not in read(text).columns
    assert f'"{cell}" in row 2 may be' in read(text).notes[0]
    assert read(text, **option).columns["it"] == [value]


def test_another_column_can_settle_it():
    assert read("a;b\n1.234;2,5\n").totals() == {"a": 1234, "b": 2.5}


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("1 2 ten", '"ten" in row 4 is not a number'),
        ("$1 €2", "mixes $ and €"),
        ("1.5 2.5 3,5", '"3,5" in row 4 is not a number'),
        ("13/01/2024 14/01/2024 01/15/2024", '"01/15/2024" in row 4 is not a date'),
    ],
)
def test_a_column_that_does_not_add_up_has_no_total(cells, cause):
    table = read("who;it\n" + "".join(f"Al;{cell}\n" for cell in cells.split()))
    assert table.totals() == {}
    assert cause in table.notes[0]


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("it\n1,5\n2,25\n", 3.75),
        ("Sales\n\nit\n1.5\n2\n", 3.5),
        ("who,it\nAl,1\nBo,n/a\nCy,\nDi,2\n", 3),
        ("who,it\nShell,5\nTotal,8\nBP,2\n", 15),
        ("who,it\nShell,5\nBP,2\nTotal Energies,9\n", 16),
        ("who,it\nAl,5\nBo,2\nTotal,7\n", 7),
        ("who,it\nAl,5\nTotal,5\n", 5),
        ("who,it\nAl,1\nBo,2\nCy,3\n", 6),
        ("who,it\nTotal,7\nAl,5\nBo,2\n", 7),
        ("who,it\nAl,5\nBo,2\nTotal,7\nAverage,3.5\nMax,5\n", 7),
        ("who,it\nAl,5\nMax,2\nBo,1\n", 8),
        ("at,who,it\nN,Al,5\nN,Bo,2\nN Total,,7\nS,Cy,1\nS Total,,1\nGrand Total,,8\n", 8),
        ("id,it\n1,1\n2,2\n3,3\n", 6),
    ],
)
def test_totals(text, total):
    assert read(text).totals()["it"] == total


def test_a_last_row_that_may_be_an_average_is_named():
    assert "row 4 (Average, 3.5)" in read("who,it\nAl,5\nBo,2\nAverage,3.5\n").notes[0]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("it\n10\n20.5\n30.5\n", True),
        ("a,it\n1,10\n4,20\n5,30\n", True),
        ("who,it\nAl,10\nBo,20\nOverall,30\n", True),
        ("it\n10\n20\n31\n", False),
        ("a,it\n1,10\n2,20\n3,40\n", False),
        ("it\n10\n10\n", False),
    ],
)
def test_a_last_row_that_may_be_a_total_is_kept_and_named(text, named):
    table = read(text)
    assert len(table.rows()) == text.count("\n") - 1
    assert ["equals the sum" in note for note in table.notes] == [True] * named


def test_a_spreadsheet_s_own_numbers_are_never_in_doubt():
    grid = [["Sales", ""], ["who", 2024.0], ["Al", 1.234], ["Bo", 2.0], ["Total", 3.234]]
    assert read_table(rows_of(grid)).totals() == {"2024": 3.234}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no table"),
        ("Al,1,5,3,4,9,2\nBo,2,2,2,2,2,2\n", "Add a header"),
        ("Al,1.5\nBo,2\n", "Add a header"),
        ("who,it\nAl,1\nBo,1,200\nCy,3\n", "row 3 .* more cells"),
        ('who,it\n"Al,1\nBo,2\n', "quotation mark"),
        ("PK\0\0", "not a text file"),
        pytest.param("a,b,c\n" * 100_001, "over 300,000 cells", marks=further, id="large"),
        pytest.param("\n" * 2_000_000, "over 1,100,000 lines", marks=further, id="long"),
    ],
)
def test_what_is_no_table_names_the_cause(text, cause):
    with pytest.raises(FuncError, match=cause):
        read(text)


def test_codes_stay_text_and_times_are_kept():
    assert (number("007", "."), number("12%", "."), number("1,23,456", ".")) == (None, 0.12, 123456)
    assert date("1/31/2024 1:05 PM", "month") == "2024-01-31 13:05"


@settings(max_examples=100)
@given(st.integers(-(10**11), 10**11), st.sampled_from([",.", ".,", " ,", "'."]))
def test_an_amount_is_read_back(cents, marks):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert read(f"who;it\nAl;{written}\n").columns["it"] == [cents / 100]


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*'\n\n\n,,;;"12.- a', "Total", "1/2/24"]), max_size=30))
def test_any_text_is_a_table_or_is_refused(pieces):
    try:
        table = read("".join(pieces))
    except FuncError:
        return
    assert all(row.keys() == table.kinds.keys() for row in table.rows())
