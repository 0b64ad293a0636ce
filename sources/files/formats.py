"""Tells a file's format from its content."""

from collections.abc import Iterator

from ...schemas.base import Fact
from .fact_lines import read_fact_lines
from .inputs import Input
from .options import Options
from .summary import FileSummary


def read_facts(source: Input, options: Options, summary: FileSummary) -> Iterator[tuple[int, Fact]]:
    """A file's facts, each with its line. `summary` is complete when they run out."""
    return read_fact_lines(source, options, summary)
