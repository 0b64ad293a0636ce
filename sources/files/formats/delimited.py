"""Reads CSV and its relatives."""

import csv
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

from ....schemas.errors import BadInput
from ..summary import BadLine
from .inputs import Input
from .table import Line, Table
from .text import numbered_lines

# The comma comes last, because it also stands inside numbers.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_SAMPLE_LINES = 100


def delimited_table(source: Input) -> Table:
    if source.is_sheet:
        return Table(source, "spreadsheet", partial(_lines, source, "\t"), "\t", line_word="row")
    filled = (text[:10_000] for _, text in numbered_lines(source) if text.strip())
    sample = list(islice(filled, _SAMPLE_LINES))
    separator = max(_SEPARATORS, key=partial(_agreeing_lines, sample))
    if not _agreeing_lines(sample, separator):
        separator = " "
    if not _agreeing_lines(sample, separator):
        raise BadInput("this is neither JSON nor a table with columns; export the data as CSV")
    spelled = _SEPARATORS.get(separator, "spaces")
    return Table(source, f"CSV with {spelled}", partial(_lines, source, separator), separator)


def _agreeing_lines(sample: list[str], separator: str) -> int:
    widths = Counter(
        len(next(csv.reader([line], delimiter=separator, skipinitialspace=True))) for line in sample
    )
    return max((lines for width, lines in widths.items() if width > 1), default=0)


def _lines(source: Input, separator: str) -> Iterator[Line]:
    # Some exports start every cell with a byte-order mark.
    lines = (text.replace("\ufeff", "") for _, text in numbered_lines(source))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadLine(line, f"not valid CSV ({error}); check this line's quotation marks") from None
