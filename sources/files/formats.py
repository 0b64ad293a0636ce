"""Tells a file's format from its content."""

import re
from collections.abc import Iterator

from ...schemas.base import Fact
from ...schemas.errors import BadInput
from .bar_store import Bars
from .delimited import delimited_table
from .fact_lines import read_fact_lines
from .freqtrade import read_backtest_result
from .freqtrade_database import read_database
from .html_rows import html_table
from .inputs import HEAD_BYTES, Input, is_backtest_result
from .json_rows import json_table
from .options import Options
from .rows import Table
from .summary import FileSummary
from .table_kinds import read_table
from .text import open_text

_COLUMNAR = {b"PAR1": "Parquet", b"ARROW1": "Feather"}
_SQLITE = b"SQLite format 3\0"
_HTML = re.compile(r"<(?:!doctype|!--|\?xml|html|head|meta|body|div|style|table)\b", re.IGNORECASE)
_JSON_START = re.compile(r'\{|\[\s*(?:[\[\]{"\d]|$)')
# Not a row: pandas' default, one object with an object for each column.
_ROW_TO_A_LINE = re.compile(r'\[[^\[\]{}]+\]|\{(?!"[^"]*":\s*\{"\d)[^\[\]]*\}')
_BAR_ROW = re.compile(r'"(?:close|c)"\s*:|^\[(?:[^,]*,){4}', re.IGNORECASE)
_FACT_DOCUMENT = re.compile(r'(?:\[\s*\{|\{\s*\n)[^{}]*"kind"\s*:')


def read_facts(
    source: Input, options: Options, summary: FileSummary
) -> Iterator[tuple[int, Fact]] | Bars:
    """Gives a file's bars, or its facts with their lines. `summary` is complete at their end."""
    magic = source.head(len(_SQLITE))
    if magic == _SQLITE:
        if source.file is None:
            raise BadInput("a database cannot be read in an archive; unpack it")
        return read_database(source.file, options, summary)
    if source.is_sheet:
        return read_table(delimited_table(source), source.names, options, summary)
    for start, format in _COLUMNAR.items():
        if magic.startswith(start):
            from .columnar import columnar_table  # pyarrow is slow to import

            return read_table(columnar_table(source, format), source.names, options, summary)
    with open_text(source) as text:
        head = text.read(HEAD_BYTES).lstrip("\ufeff").lstrip()
    if _HTML.match(head):
        return read_table(html_table(source), source.names, options, summary)
    if is_backtest_result(head):
        return read_backtest_result(source, options, summary)
    if _FACT_DOCUMENT.match(head):
        raise BadInput(
            "facts go one to a line, with no array around them; `jq -c` rewrites them so"
        )
    if _holds_facts(head, source):
        return read_fact_lines(source, options, summary)
    return read_table(_text_table(head, source), source.names, options, summary)


def _holds_facts(head: str, source: Input) -> bool:
    """Damaged facts count too, so that the fault is told as one of a fact, with its line."""
    lines = head.split("\n", 100)[:100]
    if any(line.startswith("{") and '"kind"' in line for line in lines):
        return True
    first = lines[0].strip()
    if _ROW_TO_A_LINE.fullmatch(first):
        return not _BAR_ROW.search(first)
    if source.path == "-":
        return not re.match(r"\[|[^{].*[,;\t]", first)
    return any(name.lower().endswith((".jsonl", ".ndjson")) for name in source.names)


def _text_table(head: str, source: Input) -> Table:
    if not head:
        raise BadInput("it is empty; export it again")
    if not _JSON_START.match(head):
        return delimited_table(source)
    first = head.partition("\n")[0].strip()
    return json_table(source, one_to_a_line=bool(_ROW_TO_A_LINE.fullmatch(first)))
