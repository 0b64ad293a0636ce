"""Reads Parquet and Feather, batch by batch."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ....schemas.errors import BadInput
from .inputs import Input
from .table import Column, Line, Table, lines_of

_BATCH_ROWS = 10_000
_FRAME_STARTS = (0x184D2204, 0xFD2FB528)  # of LZ4 and of Zstandard
_TWO_LEVELS = re.compile(r"\('([^']*)', '([^']*)'\)")


def columnar_table(source: Input, format: str) -> Table:
    if format == "Feather":
        source.check_unpacked(_packed_bytes(source))
    lines, columns = partial(_lines, source, format), partial(_columns, source, format, _BATCH_ROWS)
    return Table(source, format, lines, line_word="row", columns=columns)


def _columns(source: Input, format: str, rows: int) -> Iterator[list[Column]]:
    with _opened(source, format) as (_, batches):
        size = 0
        for batch in batches:
            batch.validate(full=True)
            size += sum(map(_unpacked_bytes, batch.columns))
            source.check_unpacked(size)
            for start in range(0, len(batch), rows):
                yield list(map(_as_text, batch.slice(start, rows).columns))


def _lines(source: Input, format: str) -> Iterator[Line]:
    with _opened(source, format) as (schema, _):
        yield from ((0, headings) for headings in _headings(schema))
    row = 1
    # The batches are small, since often only the first rows are wanted.
    for columns in _columns(source, format, 500):
        yield from lines_of(columns, row)
        row += len(columns[0]) if columns else 0


@contextmanager
def _opened(source: Input, format: str) -> Iterator[tuple[Any, Iterator[Any]]]:
    try:
        with source.open() as stream:
            if format == "Parquet":
                metadata = pq.read_metadata(stream)
                source.check_unpacked(_stated_bytes(metadata))
                # Text stays in its dictionary until it is measured, as one may fill every row.
                texts = [c.path for c in metadata.schema if c.physical_type == "BYTE_ARRAY"]
                file = pq.ParquetFile(
                    stream, read_dictionary=texts, buffer_size=1 << 20, pre_buffer=False
                )
                yield file.schema_arrow, file.iter_batches(_BATCH_ROWS, use_threads=False)
            else:
                file = pa.ipc.open_file(stream)
                yield file.schema, map(file.get_batch, range(file.num_record_batches))
    except (pa.ArrowException, UnicodeError) as error:
        raise BadInput(f"not a readable {format} file ({error}); export it again") from None


def _stated_bytes(metadata: Any) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    return sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)


def _packed_bytes(source: Input) -> int:
    """Sums what Feather's compressed buffers unpack to, which pyarrow tells only by doing it.

    Each starts on a multiple of eight bytes, with that size and then its frame.
    """
    size, last = 0, b""
    with source.open() as stream:
        while chunk := stream.read(1 << 20):
            words = np.frombuffer(last + chunk[: len(chunk) // 8 * 8], "<u8")
            sizes = words[:-1][np.isin(words[1:] & 0xFFFFFFFF, _FRAME_STARTS)]
            size, last = size + sum(sizes[sizes < 1 << 44].tolist()), chunk[-8:]
    return size


def _unpacked_bytes(column: Any) -> int:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else None
    if kind not in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return max(int(column.nbytes), len(column))
    return int(pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0)


def _headings(schema: Any) -> Iterator[list[str]]:
    """Gives headings as pandas writes CSV, where yfinance's ('Close', 'AAPL') takes two rows."""
    names, tickers = [], []
    for field in schema:
        unnamed = field.name.startswith("__index_level_") and pa.types.is_temporal(field.type)
        levels = _TWO_LEVELS.fullmatch(field.name)
        names.append("index time" if unnamed else levels[1] if levels else field.name.strip())
        tickers.append(levels[2] if levels else "")
    yield names
    if any(tickers):
        yield ["Ticker", *tickers[1:]]


def _as_text(column: Any) -> Column:
    """Arrow spells a double in its shortest exact form, so nothing is lost."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return pa.repeat("", len(column))
    if pa.types.is_timestamp(column.type) and column.type.tz:
        utc = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
        column = pc.binary_join_element_wise(utc, "Z", "")
    return pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))
