"""Reads from ClickHouse with bound parameters, so that a name from outside stays a value."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any, get_origin

from clickhouse_connect.driver import Client

from ...schemas.base import Derived, Event
from ...schemas.errors import BadInput
from ...schemas.kinds import CURRENT_IDS, DERIVED, FACTS
from ...schemas.market import Tick
from . import corrections, tables, views

_FIELDS = frozenset(name for model in CURRENT_IDS for name in model.model_fields)


@dataclass(frozen=True)
class Selection:
    """Selects rows of one desk. `position` leaves out all that entered the log after it."""

    desk: str
    since: int | None = None
    position: int | None = None
    latest: int | None = None
    equal: Mapping[str, str | bool | Collection[str]] = field(default_factory=dict)

    @property
    def known(self) -> str:
        """Returns the condition on the corrections and rejections that bear on these rows."""
        through = "" if self.position is None else f" AND position <= {self.position:d}"
        return "desk = {desk:String}" + through

    def where(self, model: type[Event]) -> tuple[str, dict[str, Any]]:
        """Returns the condition in SQL, and its parameters."""
        terms = ["desk = {desk:String}"]
        bound: dict[str, Any] = {"desk": self.desk}
        if self.since is not None:
            terms.append(f"time >= fromUnixTimestamp64Micro({self.since:d})")
        if self.position is not None:
            terms.append(f"position <= {self.position:d}")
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
    limit = "" if selection.latest is None else f"LIMIT {selection.latest:d}"
    if issubclass(model, Derived):
        # The narrow columns find the rows first, so that FINAL merges the wide ones only there.
        table, stands = tables.table_of(model), corrections.stands(selection.known)
        seqs = (
            f"SELECT DISTINCT seq FROM {table} WHERE {where} AND {stands} ORDER BY seq DESC {limit}"
        )
        return (
            f"SELECT * FROM {table} FINAL WHERE desk = {{desk:String}} AND seq IN ({seqs})",
            bound,
        )
    rows = f"SELECT * FROM {views.rows_of(model, selection.known)}"
    return f"SELECT * FROM ({rows}) WHERE {where} ORDER BY position DESC {limit}", bound


def voided(
    client: Client, selection: Selection, ids: Collection[str], outcomes: Collection[str], most: int
) -> list[tuple[Event, list[Event]]]:
    """Returns the voids that bear on some ids or outcomes, each with its facts that do.

    An id may be a void's, a voided fact's, or that of the signal which a voided fact names.
    """
    known = selection.known
    bound = {"desk": selection.desk, "ids": list(ids), "outcomes": list(outcomes)}
    if not client.query(f"SELECT 1 FROM stored_voids WHERE {known} LIMIT 1", bound).result_rows:
        return []
    named = " OR ".join(f"{name} IN {{ids:Array(String)}}" for name in ("void", "id", "signal"))
    restated = (
        f"SELECT position FROM stored_corrections WHERE {known}"
        " AND hasAny(outcomes, {outcomes:Array(String)})"
    )
    found = client.query(
        "SELECT void_position, kind, position FROM voided_facts WHERE desk = {desk:String}"
        f" AND void_position IN (SELECT position FROM stored_voids WHERE {known})"
        f" AND ({named} OR void_position IN ({restated})) ORDER BY 1, 3 LIMIT {most:d} BY 1",
        bound,
    ).result_rows

    def fact_at(kind: str, position: int) -> Event:
        table, where = tables.table_of(FACTS[kind]), f"{known} AND position = {position:d}"
        rows = client.query_arrow(f"SELECT * FROM {table} WHERE {where}", bound, use_strings=True)
        return next(tables.from_arrow(FACTS[kind], rows))[2]

    return [
        (fact_at("void", void), [fact_at(kind, position) for _, kind, position in facts])
        for void, facts in groupby(found, itemgetter(0))
    ]


def prices(client: Client, selection: Selection, points: int) -> list[tuple[int, float]]:
    where, bound = selection.where(Tick)
    ticks = f"stored_ticks WHERE {where} AND {corrections.counts(selection.known)}"
    at = "toUnixTimestamp64Micro(time)"
    ends = (
        f"(SELECT {at} FROM {ticks} ORDER BY desk {way}, symbol {way}, time {way} LIMIT 1)"
        for way in ("ASC", "DESC")
    )
    first, last = client.query(f"SELECT {', '.join(ends)}", bound).result_rows[0]
    if first is None:
        return []
    # The `ticks` view would sort all ticks to drop the repeats. Here the first in the log wins
    # among those of one time, which one number decides five times as fast as a tuple does.
    price = f"argMax(price, bitShiftLeft(toInt128({at}), 64) - position)"
    span = f"intDiv({at} - {first:d}, {(last - first) // points + 1:d})"
    found = client.query(
        f"SELECT max({at}), {price} FROM {ticks} GROUP BY {span} ORDER BY 1", bound
    )
    return [(time, price) for time, price in found.result_rows]
