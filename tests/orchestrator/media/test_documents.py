import io
import random
import tracemalloc
import zipfile
from datetime import date

import docx
import openpyxl
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from breeze.common.workers.child import JobFailed, JobTooLarge
from breeze.common.workers.pool import WorkerPool
from breeze.orchestrator.files.decoding import decode
from breeze.orchestrator.media.documents import ODS, read_document
from breeze.orchestrator.media.pdf import page_texts
from tests.fakes.documents import pdf, saved, word, workbook

MANIFEST = "META-INF/manifest.xml"


def texts(data, name):
    return [section.text for section in read_document(data, name)[0].sections]


def zipped(entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return file.getvalue()


def ods(rows):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    content = (
        f'<office:document-content xmlns:office="{space}:office:1.0" xmlns:text="{space}:text:1.0" '
        f'xmlns:table="{space}:table:1.0"><office:body><office:spreadsheet>'
        f'<table:table table:name="Costs">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    return zipped({"mimetype": ODS, "content.xml": content, MANIFEST: "<a/>"})


def test_a_pdf_keeps_its_page_numbers_and_names_its_scans():
    data = pdf("First line\nSecond line", "", None, "Last")
    document, _ = read_document(data, "no extension")
    assert [(each.number, each.text) for each in document.sections] == [
        *((1, "First line\nSecond line"), (2, ""), (3, ""), (4, "Last"))
    ]
    assert (document.pages, document.scans) == (4, [3])
    assert page_texts(data, 5) == ["First line\nSecond line"]


def test_a_pdf_keeps_powers_apart_and_shows_what_was_typed_into_its_form():
    def draw(canvas):
        text = canvas.beginText(40, 800)
        text.textOut("In 2024 it held 10")
        text.setFont("Helvetica", 8)
        text.setRise(3)
        text.textOut("6")
        canvas.drawText(text)
        canvas.acroForm.textfield(name="who", value="Typed 4711", x=40, y=600)

    (text,) = texts(pdf(draw), "a.pdf")
    assert "In 2024 it held 10^6" in text
    assert "Typed 4711" in text


def test_word_keeps_headings_rows_powers_and_headers_but_no_deleted_text():
    document = docx.Document()
    document.add_heading("Plan", 2)
    paragraph = document.add_paragraph("It holds 10")
    paragraph.add_run("6").font.superscript = True
    for tag, text in (("del", " gallons"), ("ins", " litres")):
        change = docx.oxml.OxmlElement(f"w:{tag}")
        change.append(paragraph.add_run(text)._r)
        paragraph._p.append(change)
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Wide"
    for place, text in {(0, 2): "Cost", (1, 0): "a\nb", (1, 2): "7"}.items():
        table.cell(*place).text = text
    document.sections[0].header.paragraphs[0].text = "Draft"
    assert texts(saved(document), "PLAN.DOCX") == [
        "## Plan\nIt holds 10^6 litres\nWide |  | Cost\na b |  | 7\n\nHeader: Draft"
    ]


def test_slides_keep_their_order_notes_and_charts():
    deck = pptx.Presentation()
    for title in ("Second", "First"):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    chart = CategoryChartData()
    chart.categories = ["North", "South"]
    chart.add_series("Sales", (3, 4.5))
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 99, 99, chart)
    order = deck.slides._sldIdLst
    order.insert(0, order[1])
    assert texts(saved(deck), "deck.pptx") == [
        "First\nChart: Sales\nNorth | South\n3 | 4.5\nNotes: Speak slowly",
        "Second",
    ]


def test_sheets_keep_their_names_and_rows():
    data = workbook(May=[["Day", "Sold"], [date(2024, 5, 1), 3], [date(2024, 5, 2), 0.5]], No=[])
    may, empty = read_document(data, "wrong.csv")[0].sections
    assert (may.name, empty.name, empty.text) == ("May", "No", "")
    assert may.text[may.preface :] == "Day | Sold\n2024-05-01 | 3\n2024-05-02 | 0.5"
    assert "Sold: 3.5" in may.text[: may.preface]
    cell = '<table:table-cell office:value-type="float" office:value="7"/>'
    assert texts(ods(f"<table:table-row>{cell * 2}</table:table-row>"), "a.ods")[0].endswith(
        "7 | 7"
    )


def test_html_is_read_as_a_page_and_source_code_as_it_is():
    assert texts(b"<title>T</title><script>x</script><p>Caf&eacute;", "a.HTM") == ["T\nCafé"]
    code = '# coding: latin-1\ndef f():\n\treturn "<html>é"'
    assert texts(code.encode(), "f.py") == [code]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "lines", [["Die Größe beträgt 3 m².", "Café: 4 €"], ["Price: £5", "It’s São Tomé"], ["a", "b"]]
)
def test_text_reads_the_same_however_it_was_saved(encoding, end, lines):
    assert texts(end.join(lines).encode(encoding), "notes.txt") == ["\n".join(lines)]


OLE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(500)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.txt", lambda: b"", "empty"),
        ("a.txt", lambda: b" \n ", "no text"),
        ("a.pdf", lambda: pdf("Secret", encrypt="word"), "password"),
        ("a.pdf", lambda: pdf("Text")[:300], "damaged"),
        ("a.pdf", lambda: b"<html>Not found</html>", "no PDF"),
        ("a.docx", lambda: word("Text")[:-200], "damaged"),
        ("a.docx", lambda: OLE + "EncryptedPackage\0".encode("utf-16-le"), "password"),
        ("a.doc", lambda: OLE + "WordDocument\0".encode("utf-16-le"), "DOCX"),
        ("a.xls", lambda: OLE + bytes.fromhex(f"0908100000060500{'00' * 12}2f00"), "password"),
        ("a.xls", lambda: OLE, "damaged"),
        ("a.ods", lambda: zipped({"mimetype": ODS, MANIFEST: "<m:encryption-data>"}), "password"),
        ("a.csv", lambda: "a;b\nx;1".encode("utf-16-le"), "saving as UTF-8"),
        ("a.zip", lambda: zipped({"a.txt": "Text"}), "unknown kind"),
        ("a.bin", lambda: random.Random(1).randbytes(4000), "unknown kind"),
        ("a.txt", lambda: "Договор".encode("cp1251"), "saving as UTF-8"),
        ("a.xlsx", lambda: zipped({"xl/a.xml": bytes(2**25)}), "unpack to 32 MiB"),
        ("a.csv", lambda: b'a,b\n1,2\n"3,4\n5,6\n7,8\n', "line 3 is never closed"),
        ("a.csv", lambda: b'a,b\n"x,2\ny,4\n5" nail,6\n', "line 2 is never closed"),
    ],
)
def test_a_refusal_names_its_cause(name, make, cause):
    with pytest.raises(JobFailed, match=cause):
        decode(make(), name)


def test_a_part_that_lies_about_its_size_is_not_unpacked():
    with zipfile.ZipFile(io.BytesIO(word("Text"))) as whole:
        links = whole.read("_rels/.rels")
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", links)
        archive.writestr("word/document.xml", bytes(2**24))
        archive.getinfo("word/document.xml").file_size = 100
    with pytest.raises(JobFailed, match="damaged"):
        read_document(file.getvalue(), "imports the decoder.docx")
    tracemalloc.start()
    try:
        with pytest.raises(JobFailed, match="damaged"):
            read_document(file.getvalue(), "a.docx")
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_formulas_without_results_are_named():
    for formula, warned in (("=A2*2", True), (2, False)):
        _, _, warnings, _ = decode(workbook(A=[["n", "twice"], [1, formula]]), "a.xlsx")
        assert ("without their results" in warnings.get("file_unclear", "")) == warned


async def test_a_tiny_sheet_that_spans_billions_of_cells_is_refused_within_the_memory_cap():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    pool = WorkerPool(1)
    try:
        with pytest.raises(JobTooLarge, match="cells"):
            await pool.run(f"{decode.__module__}:decode", [saved(book)], "a.xlsx")
    finally:
        await pool.close()


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.xlsx", "a.csv"])
def test_a_damaged_file_is_read_or_refused_but_never_crashes(name):
    made = {"pdf": pdf("Text"), "docx": word("Text"), "xlsx": workbook(A=[["a"], [1]])}
    whole, chance, outcomes = made.get(name[2:], b'a,b\n"x",1.5\ny,2\n'), random.Random(7), set()
    for _ in range(40):
        data = bytearray(whole)
        for _ in range(chance.randint(1, 6)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            outcomes.add(type(decode(bytes(data), name)))
        except JobFailed:
            outcomes.add(JobFailed)
    assert outcomes <= {tuple, JobFailed}
