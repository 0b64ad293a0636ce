"""Reads from ClickHouse with bound parameters, so that a name from outside stays a value."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_origin

from clickhouse_connect.driver import Client

from ...schemas.base import Derived, Event
from ...schemas.errors import BadInput
from ...schemas.kinds import CURRENT_IDS, DERIVED, FACTS
from ...schemas.market import Tick
from . import tables

_FIELDS = frozenset(name for model in CURRENT_IDS for name in model.model_fields)


class Candle(NamedTuple):
    """`time` is that of its last tick."""

    time: int
    open: float
    high: float
    low: float
    close: float


@dataclass(frozen=True)
class Selection:
    desk: str
    since: int | None = None
    until: int | None = None
    up_to_seq: int | None = None
    latest: int | None = None
    equal: Mapping[str, str | bool | Collection[str]] = field(default_factory=dict)

    def where(self, model: type[Event]) -> tuple[str, dict[str, Any]]:
        """The condition in SQL, and its parameters."""
        terms = ["desk = {desk:String}"]
        bound: dict[str, Any] = {"desk": self.desk}
        bounds = [
            ("since", self.since, "time >= fromUnixTimestamp64Micro({since:Int64})"),
            ("until", self.until, "time <= fromUnixTimestamp64Micro({until:Int64})"),
            ("seq", self.up_to_seq if issubclass(model, Derived) else None, "seq <= {seq:Int64}"),
        ]
        for name, limit, term in bounds:
            if limit is not None:
                terms.append(term)
                bound[name] = limit
        for name, value in self.equal.items():
            wanted = f"{{any_{name}:Array({'Bool' if isinstance(value, bool) else 'String'})}}"
            is_list = get_origin(model.model_fields[name].annotation) is list
            terms.append(f"hasAny({name}, {wanted})" if is_list else f"{name} IN {wanted}")
            bound[f"any_{name}"] = [value] if isinstance(value, str | bool) else list(value)
        return " AND ".join(terms), bound


def events(client: Client, kinds: Collection[str], selection: Selection) -> list[Event]:
    if unknown := selection.equal.keys() - _FIELDS:
        raise BadInput(f"no event has the field {min(unknown)[:40]!r}")
    found: list[tuple[int, int, Event]] = []
    for kind in dict.fromkeys(kinds):
        if not (models := tables.models_of(kind)):
            raise BadInput(
                f"kind {kind[:40]!r} is unknown; use one of {', '.join(FACTS | DERIVED)}"
            )
        for model in models:
            if selection.equal.keys() <= model.model_fields.keys():
                rows = client.query_arrow(*_select(model, selection), use_strings=True)
                found.extend(tables.from_arrow(model, rows))
    found.sort(key=lambda row: row[:2])
    first = 0 if selection.latest is None else max(len(found) - selection.latest, 0)
    return [event for _, _, event in found[first:]]


def _select(model: type[Event], selection: Selection) -> tuple[str, dict[str, Any]]:
    where, bound = selection.where(model)
    if issubclass(model, Derived):
        source, order = f"{tables.table_of(model)} FINAL", "seq"
    else:
        source, order = tables.view_of(model.kind), "position"
        if model.kind in DERIVED:
            where += " AND NOT paper"
    limit = "" if selection.latest is None else f" ORDER BY {order} DESC LIMIT {selection.latest:d}"
    return f"SELECT * FROM {source} WHERE {where}{limit}", bound


def candles(client: Client, selection: Selection, points: int) -> list[Candle]:
    where, bound = selection.where(Tick)
    ticks = f"(SELECT toUnixTimestamp64Micro(time) AS at, * FROM ticks WHERE {where})"
    first, last = client.query(f"SELECT min(at), max(at) FROM {ticks}", bound).result_rows[0]
    found = client.query(
        f"""
        SELECT max(at), argMin(ifNull(open, price), (at, position)), max(ifNull(high, price)),
            min(ifNull(low, price)), argMax(price, (at, position))
        FROM {ticks} WHERE at BETWEEN {first:d} AND {last:d}
        GROUP BY intDiv(at - {first:d}, {(last - first) // max(points, 1) + 1:d}) ORDER BY 1
        """,
        bound,
    )
    return [Candle(*row) for row in found.result_rows]
