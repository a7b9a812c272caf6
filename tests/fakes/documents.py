"""Small documents, written by libraries other than those that read them."""

import io

import docx
import openpyxl
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def pdf(*pages, **options):
    """A page is its text, None for a scanned one, or a function that draws it."""
    file = io.BytesIO()
    canvas = Canvas(file, **options)
    for number, page in enumerate(pages, 1):
        if page is None:
            scan = Image.new("L", (200, 280), "white")
            ImageDraw.Draw(scan).text((20, 20), f"Scan {number}")
            canvas.drawImage(ImageReader(scan), 0, 0, 595, 842)
        elif callable(page):
            page(canvas)
        else:
            text = canvas.beginText(40, 800)
            text.textLines(page)
            canvas.drawText(text)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def word(*paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return saved(document)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book)
