"""Reads JSON Lines of facts, as `hotstove export` writes them."""

import re
from datetime import UTC

from ...schemas.errors import BadInput
from ...schemas.jsonl import parse_json
from ..posts import to_facts
from .figures import Facts, Stated
from .formats.inputs import Input
from .formats.text import numbered_lines
from .options import Options
from .summary import BadLine, FileSummary

_UNDECODED = re.compile("[\udc80-\udcff]")


def read_fact_lines(source: Input, options: Options, summary: FileSummary) -> Facts:
    zone = options.zone or UTC
    summary.kind, summary.format, summary.zone = "facts", "JSON Lines", str(zone)
    for line, text in numbered_lines(source):
        if not text.strip():
            continue
        if _UNDECODED.search(text):
            raise BadLine(line, "this is not valid UTF-8; save the file as UTF-8")
        try:
            facts = to_facts(parse_json(text.rstrip()), zone)
        except BadInput as error:
            raise BadLine(line, error) from None
        summary.count_row(facts[0].time, facts[0].__dict__.get("symbol"))
        for fact in facts:
            yield Stated(line, fact)
    if not summary.rows:
        summary.warn("it is empty")
