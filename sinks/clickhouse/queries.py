"""The owner's own SQL: one statement that only reads, and its answer."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from clickhouse_connect.driver import Client

from ...schemas import amounts, times
from ...schemas.errors import BadInput

MAX_ROWS = 1_000_000
# `readonly` comes last, since it forbids any setting after it.
READ_ONLY = {"max_result_rows": MAX_ROWS, "readonly": 1}

_READS = re.compile(r"\(*(SELECT|WITH|SHOW|DESCRIBE|EXPLAIN|EXISTS)\b")
_QUOTED = re.compile(r"'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`")
_REDIRECTED = re.compile(r" INTO OUTFILE | FORMAT \w+( SETTINGS .*)?$")


@dataclass(frozen=True)
class Answer:
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def objects(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, map(json_value, row), strict=True)) for row in self.rows]


def ask(client: Client, sql: str, parameters: Mapping[str, Any] | None) -> Answer:
    statement = _one_reading_statement(client, sql)
    bound = dict(parameters) if parameters else None
    result = client.query(statement, bound)
    columns = result.column_names
    if not columns and statement.startswith(("SELECT", "WITH", "(")):
        # chDB leaves the column names out of an answer that has no rows.
        described = client.query(f"DESCRIBE ({statement})", bound)
        columns = tuple(row[0] for row in described.result_rows)
    return Answer(columns, result.result_rows)


def _one_reading_statement(client: Client, sql: str) -> str:
    # chDB would run several statements, and `readonly` lets INTO OUTFILE write a file.
    if not sql.strip():
        raise BadInput("the query is empty; try: SELECT kind, count() FROM events GROUP BY kind")
    parsed = client.query("SELECT formatQuerySingleLine({sql:String})", {"sql": sql})
    statement: str = parsed.result_rows[0][0]
    if not _READS.match(statement):
        raise BadInput("queries are read-only; start with SELECT, WITH, SHOW, DESCRIBE or EXPLAIN")
    if _REDIRECTED.search(_QUOTED.sub("''", statement)):
        raise BadInput("leave out FORMAT and INTO OUTFILE; `hotstove query --help` lists formats")
    return statement


def json_value(value: Any) -> Any:
    """A cell as JSON has it: decimals and times as text, and NaN as null."""
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return amounts.plain(value)
        case datetime():
            return times.to_iso(times.from_datetime(value))
        case bytes():
            return value.decode(errors="replace")
        case dict():
            return {str(json_value(key)): json_value(item) for key, item in value.items()}
        case list() | tuple():
            return [json_value(item) for item in value]
    return str(value)
