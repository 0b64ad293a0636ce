"""Reads the tables of an HTML page as one table."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ....schemas.errors import BadInput
from .inputs import Input
from .table import Line, Table
from .text import whole_text

_PAGE_CHARS = 32 * 1024 * 1024
_TOO_LONG = "a page of HTML may hold 32 million characters; export shorter spans"
_WIDEST_SPAN = 20


def html_table(source: Input) -> Table:
    page = whole_text(source, _PAGE_CHARS, _TOO_LONG)
    found = LexborHTMLParser(page.encode(errors="replace")).css("tr")
    # A row that holds a table only lays out the page.
    cells = ([] if row.css_first("table") else _cells(row) for row in found)
    rows: list[Line] = [(number, row) for number, row in enumerate(cells, 1) if any(row)]
    if not rows:
        raise BadInput("this page of HTML holds no table; export the data as CSV")
    return Table(source, "HTML", lambda: iter(rows), line_word="row")


def _cells(row: LexborNode) -> list[str]:
    cells = []
    for cell in row.iter():
        attributes = cell.attributes if cell.tag in ("td", "th") else None
        if attributes is not None and "hidden" not in (attributes.get("class") or "").split():
            span = (attributes.get("colspan") or "")[:4]
            width = min(int(span), _WIDEST_SPAN) if span.isdecimal() else 1
            cells += [" ".join(cell.text().split())] + [""] * (width - 1)
    return cells
