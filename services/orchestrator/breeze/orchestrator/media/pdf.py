"""The text of a PDF's pages, and pictures of those that have none. Only workers import this."""

import ctypes
import math
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from breeze.common.workers.child import JobFailed, JobTooLarge
from breeze.orchestrator.media.document import Document, Section

MAX_PAGES = 10_000
# A scanner's stamp or a page number is no text to speak of.
STAMP_CHARACTERS = 80

_DIGITS = re.compile(r"\d[-−]?\d+")
# What PDFium puts for a hyphen that ends a line.
_HYPHEN = re.compile("[\x02\ufffe]")


def read_pdf(data: bytes) -> Document:
    document = Document("application/pdf")
    with _opened(data) as pdf:
        document.pages = len(pdf)
        if document.pages > MAX_PAGES:
            raise JobTooLarge(f"it has more than {MAX_PAGES:,} pages")
        for number, page in enumerate(_pages(pdf), 1):
            text = _text(page)
            document.sections.append(Section(text, number))
            if len(text) < STAMP_CHARACTERS and _is_picture(page, text):
                document.scans.append(number)
    return document


def page_texts(data: bytes, max_characters: int) -> list[str]:
    """Up to the page on which `max_characters` is reached."""
    texts = []
    with _opened(data) as pdf:
        for page in _pages(pdf):
            texts.append(_text(page))
            if (max_characters := max_characters - len(texts[-1])) <= 0:
                break
    return texts


def page_pictures(data: bytes, numbers: list[int]) -> list[str]:
    from breeze.orchestrator.media.image_decoder import data_url
    from breeze.orchestrator.media.pictures import MAX_SIDE, SMALL_PIXELS

    urls = []
    with _opened(data) as pdf:
        for number in numbers:
            with closing(pdf[number - 1]) as page:
                width, height = page.get_size()
                scale = min(
                    math.sqrt(SMALL_PIXELS / (width * height)), MAX_SIDE / max(width, height)
                )
                urls.append(data_url(page.render(scale=0.99 * scale).to_pil()))
    return urls


@contextmanager
def _opened(data: bytes) -> Iterator[pdfium.PdfDocument]:
    try:
        with closing(pdfium.PdfDocument(data)) as pdf:
            pdf.init_forms()
            yield pdf
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise JobFailed("it is protected by a password") from None
        raise JobFailed("it is damaged or cut short") from None


def _pages(pdf: pdfium.PdfDocument) -> Iterator[pdfium.PdfPage]:
    for index in range(len(pdf)):
        if pdf.formenv:
            # What was typed into a form becomes part of the page's text.
            with closing(pdf[index]) as page:
                raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
        with closing(pdf[index]) as page:
            yield page


def _text(page: pdfium.PdfPage) -> str:
    with closing(page.get_textpage()) as letters:
        text = _DIGITS.sub(lambda run: _with_power(letters, run), letters.get_text_range())
    return _HYPHEN.sub("", text).replace("\r\n", "\n").strip()


def _with_power(letters: pdfium.PdfTextPage, run: re.Match[str]) -> str:
    """Raised digits would otherwise join the number before them: 10^6 would be 106."""

    def place(position: int) -> tuple[float, float]:
        x, y = ctypes.c_double(), ctypes.c_double()
        index = raw.FPDFText_GetCharIndexFromTextIndex(letters, position)
        raw.FPDFText_GetCharOrigin(letters, index, x, y)
        return x.value, y.value

    if place(run.end() - 1)[1] <= place(run.start())[1] + 1:
        return run[0]
    places = [place(position) for position in range(*run.span())]
    raised = [y > places[0][1] + 1 for _, y in places].index(True)
    # Not text that runs upwards or aslant.
    if places[raised][0] <= places[0][0] + 1 or abs(places[-1][1] - places[raised][1]) > 0.1:
        return run[0]
    return f"{run[0][:raised]}^{run[0][raised:]}"


def _is_picture(page: pdfium.PdfPage, text: str) -> bool:
    if not text:
        # Also letters that were printed as outlines.
        return bool(raw.FPDFPage_CountObjects(page) > 20 or any(_images(page)))
    boxes = (image.get_bounds() for image in _images(page))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > 0.7 * math.prod(page.get_size()))


def _images(page: pdfium.PdfPage) -> Iterator[pdfium.PdfImage]:
    yield from page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])
