"""Parquet and Feather, read batch by batch."""

import re
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...schemas.errors import BadInput
from .inputs import Input
from .table import Row, Table

_BATCH_ROWS = 10_000
_TWO_LEVELS = re.compile(r"\('([^']*)', '([^']*)'\)")


def columnar_table(source: Input, format: str) -> Table:
    return Table(format, partial(_rows, source, format), line_word="row")


def _rows(source: Input, format: str) -> Iterator[Row]:
    row = 0
    try:
        with source.open() as stream:
            schema, batches = _parquet(stream) if format == "Parquet" else _feather(stream)
            yield from ((row, headings) for headings in _headings(schema))
            for batch in batches:
                batch.validate(full=True)
                for start in range(0, len(batch), _BATCH_ROWS):
                    columns = map(_as_text, batch.slice(start, _BATCH_ROWS).columns)
                    for cells in zip(*columns, strict=True):
                        row += 1
                        if any(cells):
                            yield row, list(cells)
    except (pa.ArrowException, UnicodeError) as error:
        raise BadInput(f"not a readable {format} file ({error}); export it again") from None


def _headings(schema: Any) -> Iterator[list[str]]:
    """As pandas would write them in CSV, where yfinance's ('Close', 'AAPL') takes two rows."""
    names, tickers = [], []
    for field in schema:
        unnamed = field.name.startswith("__index_level_") and pa.types.is_temporal(field.type)
        levels = _TWO_LEVELS.fullmatch(field.name)
        names.append("index time" if unnamed else levels[1] if levels else field.name.strip())
        tickers.append(levels[2] if levels else "")
    yield names
    if any(tickers):
        yield ["Ticker", *tickers[1:]]


def _parquet(stream: IO[bytes]) -> tuple[Any, Iterator[Any]]:
    file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    return file.schema_arrow, file.iter_batches(_BATCH_ROWS, use_threads=False)


def _feather(stream: Any) -> tuple[Any, Iterator[Any]]:
    file = pa.ipc.open_file(stream)
    return file.schema, map(file.get_batch, range(file.num_record_batches))


def _as_text(column: Any) -> list[str]:
    """Arrow spells a double in its shortest exact form, so nothing is lost."""
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return [""] * len(column)
    if pa.types.is_timestamp(column.type) and column.type.tz:
        utc = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
        return [f"{moment}Z" if moment else "" for moment in utc.to_pylist()]
    return [cell.strip() if cell else "" for cell in column.cast(pa.string()).to_pylist()]
