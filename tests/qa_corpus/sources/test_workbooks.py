import zipfile
from datetime import date, datetime, time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus import InputError
from qa_corpus.sources import read_source, workbooks
from qa_corpus.sources.pins import read_overrides
from qa_corpus.sources.workbooks import as_shown
from tests.support import write

TABLES = Path(__file__).parent / "tables"


@pytest.mark.parametrize("name", ["sheets.xlsx", "sheets.ods", "sheets.xls"])
def test_each_sheet_of_questions_is_read_as_it_is_shown(name):
    source = read_source(TABLES / name)
    assert [(quiz.title, quiz.section, q.options, q.label) for quiz in source.quizzes for q in quiz.questions] == [
        ("The Lamp", "1-2", ("1984", "2.5"), 0),
        ("The Lamp", "1-2", ("True", "False"), 1),
        ("The Mill", "3", ("Ann", "Bo"), 1),
    ]
    assert source.quizzes[0].place.position == "sheet 'Lamp', row 4"
    assert source.drops.counts() == {"sheet": {"no table": 1, "not a question table": 1}}


def test_a_workbook_takes_columns():
    assert read_source(TABLES / "sheets.xlsx", {"author": "section"}).quizzes[2].author == "3"


def test_links_may_be_a_workbook():
    [override] = read_overrides(TABLES / "links.xlsx")
    assert (override.title, override.pin.gutenberg_ids) == ("1984", (1342,))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("sheets.xlsx", b'<c r="F5"', b'<c r="XFD1048576"'),
        ("sheets.ods", b"<table:table-row>", b'<table:table-row table:number-rows-repeated="900000">'),
    ],
)
def test_a_vast_sheet_is_refused_before_it_is_opened(name, old, new):
    with zipfile.ZipFile(TABLES / name) as small, zipfile.ZipFile(name, "w") as vast:
        for member in small.namelist():
            vast.writestr(member, small.read(member).replace(old, new))
    with pytest.raises(InputError, match="limit of 5,000,000 cells"):
        read_source(Path(name))


def test_the_unpacked_size_is_limited(monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_WORKBOOK_BYTES", (TABLES / "sheets.xlsx").stat().st_size)
    with pytest.raises(InputError, match="unpacked"):
        read_source(TABLES / "sheets.xlsx")


@pytest.mark.parametrize("name", ["sheets.xlsx", "sheets.ods", "sheets.xls"])
@pytest.mark.parametrize("size", [0, 10, 700, 1200])
def test_a_cut_workbook_is_refused(name, size):
    with pytest.raises(InputError, match=f"{name} is not a whole workbook"):
        read_source(write(name, (TABLES / name).read_bytes()[:size]))


HEADER = ["title", "question", "a", "b", "c", "answer", "remark"]
MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
RELS = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{}</Relationships>'
ODF = "urn:oasis:names:tc:opendocument:xmlns"
# Each kind of cell in .xlsx and in .ods.
CELLS = {
    "half": (
        '<c s="1"><v>0.5</v></c>',
        '<table:table-cell office:value-type="percentage" office:value="0.5"><text:p>50%</text:p></table:table-cell>',
    ),
    "price": (
        '<c s="2"><v>1200</v></c>',
        '<table:table-cell office:value-type="currency" office:value="1200"><text:p>£1,200</text:p></table:table-cell>',
    ),
    "day": (
        '<c s="3"><v>46146</v></c>',
        '<table:table-cell office:value-type="date" office:date-value="2026-05-04">'
        "<text:p>4-May</text:p></table:table-cell>",
    ),
    "error": (
        '<c t="e"><f>#REF!</f><v>#REF!</v></c>',
        '<table:table-cell table:formula="of:=#REF!" office:value-type="string" office:string-value="" '
        'calcext:value-type="error"><text:p>#REF!</text:p></table:table-cell>',
    ),
    "unsaved": ("<c><f>D2</f><v></v></c>", '<table:table-cell table:formula="of:=[.D2]"/>'),
    "blank formula": (
        '<c t="str"><f>""</f><v></v></c>',
        '<table:table-cell table:formula="of:=T(0)"><text:p/></table:table-cell>',
    ),
    "fraction": ('<c s="4"><v>0.25</v></c>', ""),
    "": ("<c/>", "<table:table-cell/>"),
}


def write_xlsx(rows, hidden=(), more="", shared=""):
    def cell(text):
        return CELLS[text][0] if text in CELLS else f'<c t="inlineStr"><is><t>{text}</t></is></c>'

    data = "".join(
        f'<row r="{at}" hidden="{int(at in hidden)}">{"".join(map(cell, row))}</row>' for at, row in enumerate(rows, 1)
    )
    styles = "".join(f'<xf numFmtId="{number}"/>' for number in [0, 9, 164, 16, 12])
    with zipfile.ZipFile("quiz.xlsx", "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in {
            "_rels/.rels": RELS.format(
                f'<Relationship Id="r" Type="{LINKS}/officeDocument" Target="xl/workbook.xml"/>'
            ),
            "xl/workbook.xml": f'<workbook {MAIN} xmlns:r="{LINKS}"><sheets>'
            '<sheet name="Quiz" sheetId="1" r:id="r"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": RELS.format(
                f'<Relationship Id="r" Type="{LINKS}/worksheet" Target="/xl/worksheets/one.xml"/>'
            ),
            "xl/styles.xml": f'<styleSheet {MAIN}><numFmts><numFmt numFmtId="164" formatCode="[$£-809]#,##0"/>'
            f"</numFmts><cellXfs>{styles}</cellXfs></styleSheet>",
            "xl/worksheets/one.xml": f"<worksheet {MAIN}><sheetData>{data}{more}</sheetData></worksheet>",
            "xl/sharedStrings.xml": f"<sst {MAIN}><si><t>{shared}</t></si></sst>",
        }.items():
            file.writestr(name, content)
    return Path("quiz.xlsx")


def ods_cell(text):
    plain = f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
    return CELLS[text][1] if text in CELLS else plain


def write_ods(rows, hidden=(), more=""):
    data = "".join(
        f'<table:table-row table:visibility="{"collapse" if at in hidden else "visible"}">'
        f"{''.join(map(ods_cell, row))}</table:table-row>"
        for at, row in enumerate(rows, 1)
    )
    spaces = " ".join(f'xmlns:{name}="{ODF}:{name}:1.0"' for name in ["office", "table", "text"])
    content = (
        f'<office:document-content {spaces} xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:'
        f'calcext:1.0"><office:body><office:spreadsheet><table:table table:name="Quiz">{data}{more}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    with zipfile.ZipFile(TABLES / "sheets.ods") as model, zipfile.ZipFile("quiz.ods", "w") as file:
        for name in model.namelist():
            file.writestr(name, content if name == "content.xml" else model.read(name))
    return Path("quiz.ods")


@pytest.mark.parametrize("writer", [write_xlsx, write_ods])
def test_formats_are_applied_and_a_hidden_row_is_left_out_but_still_gives_its_title(writer, caplog):
    rows = [
        HEADER,
        ["The Mill", "Who grinds?", "Odo", "Jan", "blank formula", "a", "error"],
        ["The Catch", "Withdrawn?", "Yes", "No", "error", "a"],
        ["", "Which?", "half", "price", "day", "price", "unsaved"],
    ]
    source = read_source(writer(rows, hidden={3}))
    assert [(quiz.title, q.options, q.label) for quiz in source.quizzes for q in quiz.questions] == [
        ("The Mill", ("Odo", "Jan"), 0),
        ("The Catch", ("50%", "£1,200", "4-May"), 1),
    ]
    assert source.drops.counts() == {"question": {"hidden row": 1}}
    assert "row 3: hidden rows are left out" in caplog.text
    with pytest.raises(InputError, match="every row of questions is hidden"):
        read_source(writer(rows, hidden={2, 3, 4}))


@pytest.mark.parametrize("writer", [write_xlsx, write_ods])
def test_every_cell_without_a_value_is_named(writer):
    rows = [HEADER, ["The Mill", "Who?", "Odo", "Jan", "error", "a"], ["The Mill", "Why?", "No", "Yes", "", "unsaved"]]
    with pytest.raises(InputError, match=r"row 2: 'c' is #REF!\n.*row 3: 'answer' is a formula with no saved value"):
        read_source(writer(rows))


def test_an_error_that_was_saved_as_csv_is_named():
    with pytest.raises(InputError, match="line 2: 'b' is #NAME"):
        read_source(write("quiz.csv", "title,question,a,b,answer\nThe Mill,Who?,Odo,#NAME?,a\n"))


def test_a_format_that_is_not_followed_is_warned_of(caplog):
    [quiz] = read_source(write_xlsx([HEADER, ["The Mill", "How much?", "fraction", "half", "", "a"]])).quizzes
    assert quiz.questions[0].options == ("0.25", "50%")
    assert "row 2: a cell's format is not applied" in caplog.text


def test_a_text_that_is_stored_once_counts_each_time_that_it_is_used():
    text = "word " * 6400
    repeated = f'<table:table-row table:number-rows-repeated="150000">{ods_cell(text)}</table:table-row>'
    for path in [
        write_xlsx([HEADER], more='<row><c t="s"><v>0</v></c></row>' * 150_000, shared=text),
        write_ods([HEADER], more=repeated),
    ]:
        with pytest.raises(InputError, match="limit of 256 MiB of text"):
            read_source(path)


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.125, "0.0%", "12.5%"),
        (0.145, "0%", "15%"),
        (7, "000", "007"),
        (2.5, "0.0#", "2.5"),
        (0.5, "#.00", ".50"),
        (3, 'General" miles"', "3 miles"),
        (-5, '"$"#,##0.00', "-$5.00"),
        (-1234.5, '_("$"* #,##0.00_);[Red]_("$"* \\(#,##0.00\\);_("$"* "-"??_)', "$(1,234.50)"),
        (0, '0;-0;"none"', "none"),
        (date(2026, 5, 4), "[$-809]dddd\\,\\ d\\ mmmm\\ yyyy;@", "Monday, 4 May 2026"),
        (datetime(2026, 5, 4, 9, 7), "dd/mm/yy hh:mm", "04/05/26 09:07"),
        (time(0, 30), "h:mm AM/PM", "12:30 AM"),
        (1200, "0.00E+00", None),
        (1200, '0,"k"', None),
        (5, '[>3]"many";0', None),
    ],
)
def test_number_formats(value, code, shown):
    assert as_shown(value, code) == shown


@given(st.floats(-1e12, 1e12) | st.datetimes(), st.text('0#?,.%"\\_*;[]$-ymdhs:/ E', max_size=12))
def test_no_format_is_a_crash(value, code):
    assert isinstance(as_shown(value, code), str | None)


@given(st.integers(0, 10**12))
def test_a_price_keeps_its_digits(pence):
    assert as_shown(pence / 100, "£#,##0.00") == f"£{pence // 100:,}.{pence % 100:02}"
