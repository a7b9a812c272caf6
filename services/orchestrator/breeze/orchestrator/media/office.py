"""The text of Word and PowerPoint files. Only workers import this."""

import posixpath
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from lxml import etree  # type: ignore[import-untyped]

from breeze.orchestrator.media.document import Document, Section

DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"

# Deleted or moved text, a second copy for old programs, reading aids, and formatting.
_SKIPPED = {"del", "moveFrom", "Fallback", "rt", "pPr", "rPr", "tblPr", "tcPr", "sectPr", "extLst"}
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def main_part(archive: ZipFile) -> str:
    return next(path for kind, path in _links(archive, "").values() if kind == "officeDocument")


def read_docx(archive: ZipFile) -> Document:
    """Word stores no page numbers: it works them out whenever it draws the document."""
    main = main_part(archive)
    texts = [_text(_parse(archive, main))]
    for kind, path in sorted(_links(archive, main).values()):
        if kind in (
            "header",
            "footer",
            "footnotes",
            "endnotes",
            "comments",
            "chart",
            "diagramData",
        ):
            texts.append(_labelled(kind, _parse(archive, path)))
    return Document(DOCX, [Section("\n".join(dict.fromkeys(filter(None, texts))).strip())])


def read_pptx(archive: ZipFile) -> Document:
    main, sections = main_part(archive), list[Section]()
    slides = _links(archive, main)
    for number, slide in enumerate(_parse(archive, main).iterfind("{*}sldIdLst/{*}sldId"), 1):
        _, part = slides[next(value for key, value in slide.items() if key.endswith("}id"))]
        texts = [_text(_parse(archive, part))]
        for kind, path in sorted(_links(archive, part).values()):
            if kind in ("chart", "diagramData", "notesSlide"):
                texts.append(_labelled(kind, _parse(archive, path)))
        sections.append(Section("".join(texts).strip(), number))
    return Document(PPTX, sections, len(sections))


def _parse(archive: ZipFile, path: str) -> Any:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    # Read at once, a part that lies about its size would be unpacked in full.
    with archive.open(path) as part:
        return etree.parse(part, parser).getroot()


def _links(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the path of each part that `part` refers to, by its id."""
    folder, name = posixpath.split(part)
    path = posixpath.join(folder, "_rels", f"{name}.rels")
    return {
        link.get("Id"): (
            link.get("Type").rpartition("/")[2],
            posixpath.normpath(posixpath.join("/", folder, link.get("Target"))).lstrip("/"),
        )
        for link in (_parse(archive, path) if path in archive.NameToInfo else ())
        if link.get("TargetMode") != "External"
    }


def _labelled(kind: str, root: Any) -> str:
    text = _text(root).strip()
    label = {"notesSlide": "notes", "diagramData": "diagram"}.get(kind, kind)
    return text and f"{label.title()}: {text}\n"


def _text(element: Any) -> str:
    return "".join(piece for child in element for piece in _pieces(child))


def _pieces(element: Any) -> Iterator[str]:
    """Both formats name paragraphs, runs and tables alike, in different namespaces."""
    tag = str(element.tag).rpartition("}")[2]
    if tag == "t":
        yield element.text or ""
    elif tag in _CHARACTERS:
        yield _CHARACTERS[tag]
    elif tag == "p":
        if (text := _text(element)).strip():
            yield f"{_lead(element)}{text}\n"
    elif tag == "tr":
        cells = (_cell(cell) for cell in element if not cell.tag.endswith(("Pr", "Lst")))
        yield " | ".join(cells) + "\n"
    elif tag == "r":
        text = _text(element)
        yield f"^{text}" if text.strip() and _raised(element.find("{*}rPr")) else text
    elif tag in ("footnoteReference", "endnoteReference"):
        yield f" (note {_value(element, 'id')})"
    elif tag in ("footnote", "endnote"):
        if text := _text(element).strip():
            yield f"(note {_value(element, 'id')}) {text}\n"
    elif tag == "ser":
        for values in element.iterchildren("{*}tx", "{*}cat", "{*}val", "{*}xVal", "{*}yVal"):
            yield " | ".join(value.text or "" for value in values.iter("{*}v")) + "\n"
    elif tag not in _SKIPPED and element.get("type") != "slidenum":
        yield _text(element)


def _cell(cell: Any) -> str:
    spanned = min(int(_value(cell.find("{*}tcPr/{*}gridSpan")) or 1), 64)
    return " ".join(_text(cell).split()) + " | " * (spanned - 1)


def _lead(paragraph: Any) -> str:
    """What marks a heading or a list item."""
    style = _value(paragraph.find("{*}pPr/{*}pStyle"))
    if style.startswith("Heading") and style[-1].isdigit():
        return "#" * int(style[-1]) + " "
    return "- " if paragraph.find("{*}pPr/{*}numPr") is not None else ""


def _raised(style: Any) -> bool:
    if style is None:
        return False
    baseline = style.get("baseline", "0")
    return _value(style.find("{*}vertAlign")) == "superscript" or baseline[0] not in "-0"


def _value(element: Any, name: str = "val") -> str:
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.endswith(f"}}{name}")), "")
