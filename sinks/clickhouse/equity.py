"""Stores each desk's run without the veto, and computes the equity of both runs in SQL.

The SQL counts trades as `analysis.runs.Run.taken` does, and a test holds the two together.
"""

from collections.abc import Iterable
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from ...schemas.base import Derived
from ...schemas.corrections import Correction
from ...schemas.decisions import Decision, Review
from ...schemas.trading import Outcome, PaperSignal
from .corrections import stands

if TYPE_CHECKING:
    from clickhouse_connect.driver import Client

Row = tuple[Any, ...]

_POINTS = 600
_KNOWN = "desk = {desk:String} AND position <= {position:Int64}"
_STANDS = f"{_KNOWN} AND {stands(_KNOWN)}"
# A correction of the run without the veto is stored as a row for each seq, with its sign turned.
_WITHDRAWN = f"SELECT -seq FROM stored_unvetoed_events WHERE {_KNOWN} AND seq < 0"
_UNVETOED = f"stored_unvetoed_events FINAL WHERE {_KNOWN} AND seq NOT IN ({_WITHDRAWN})"
_TRADE = "agent, currency, pnl, opened_at, closed_at, shadow"
_OUTCOMES = f"SELECT {_TRADE} FROM stored_outcomes FINAL WHERE {_STANDS}"
_OF_AGENT = "({agent:Nullable(String)} IS NULL OR agent = {agent:Nullable(String)})"
_TAKEN = "NOT shadow AND refused_by IS NULL"

_WITH_VETO = f"{_OUTCOMES} AND {_TAKEN}"
_GATED = f"stored_decisions WHERE {_KNOWN} AND NOT has(gates.gate, 'override')"
# The gates refused these signals, and allow them without the veto. Their overrides do not count.
_LET_THROUGH = f"""
    SELECT signal FROM {_UNVETOED} AND kind = 'decision' AND refused_by IS NULL
    AND signal IN (SELECT signal FROM {_GATED} AND refused_by IS NOT NULL)"""
# A bot that was refused cannot trade again, so its shadow stands in where this run allows it.
_WITHOUT_VETO = f"""
    SELECT {_TRADE} FROM {_UNVETOED} AND kind = 'outcome' AND NOT shadow
    AND (refused_by IS NULL OR refused_by = 'override' AND signal IN ({_LET_THROUGH}))
    UNION ALL {_OUTCOMES} AND shadow AND signal IN ({_LET_THROUGH})
    AND signal NOT IN (SELECT signal FROM stored_outcomes WHERE {_STANDS} AND NOT shadow)
    AND signal NOT IN (SELECT signal FROM {_UNVETOED} AND kind = 'signal')"""
_REFUSALS = f"""
    SELECT uniqExact(signal), uniqExactIf(signal, is_blind), uniqExactIf(signal, is_vetoed),
        uniqExactIf(signal, is_vetoed AND signal IN (
            SELECT signal FROM stored_outcomes WHERE {_STANDS} AND signal IS NOT NULL
        ))
    FROM (
        SELECT signal, ifNull(refused_by, '') = 'memory_veto' AS is_vetoed,
            has(gates.gate, 'history') OR hasAny(codes, ['no_regime', 'stale_regime']) AS is_blind
        FROM {_GATED} AND entry AND {_OF_AGENT}
    )"""
_ANY_VETO = f"SELECT 1 FROM {_GATED} AND entry AND refused_by = 'memory_veto' LIMIT 1"
# A signal is unjudged when the advisor's timeout is the only decision since its review.
_UNJUDGED = """
    SELECT signal FROM ({events}) GROUP BY signal HAVING max(kind != 'review')
    AND argMaxIf(kind, seq, ifNull(refused_by, '') != 'advisor_timeout') = 'review'"""
_REVIEWED = f"""
    SELECT signal, seq, 'review' AS kind, NULL AS refused_by FROM stored_reviews WHERE {_KNOWN}
    UNION ALL SELECT signal, seq, 'decision', refused_by FROM stored_decisions WHERE {_KNOWN}"""
_REVIEWED_UNVETOED = f"""
    SELECT * FROM stored_unvetoed_events WHERE {_KNOWN}
    AND kind IN ('review', 'decision', 'override')
    AND signal IN (SELECT signal FROM stored_unvetoed_events WHERE {_KNOWN} AND kind = 'review')"""


class Curve(NamedTuple):
    """The closed trades of one run in one currency. `estimated` counts the shadows among them."""

    first_opened_at: int
    last_closed_at: int
    net_pnl: Decimal
    estimated: int
    points: list[tuple[int, Decimal]]


class Comparison(NamedTuple):
    """Each map is keyed by currency. `without_veto` is None if the runs cannot be compared.

    `refusals` counts the entries: all, the blind, the vetoed, and the vetoed that have a result.
    """

    with_veto: dict[str, Curve]
    without_veto: dict[str, Curve] | None
    left_out: dict[str, int]
    refusals: tuple[int, int, int, int]


def rows_of(events: Iterable[Derived]) -> Iterable[Row]:
    """Yields a row of `stored_unvetoed_events` for each event that bears on the equity."""
    for event in events:
        agent, no_trade = getattr(event, "agent", None) or "", (False, "", 0, 0, 0)
        head = (event.desk, event.seq, event.position, event.kind, agent)
        if type(event) is Outcome:
            trade = (event.shadow, event.currency, event.pnl, event.opened_at, event.closed_at)
            yield (*head, event.signal, event.refused_by, *trade)
        elif type(event) is Decision:
            kind = "override" if event.is_override else event.kind
            yield (*head[:3], kind, agent, event.signal, event.refused_by, *no_trade)
        elif type(event) is Review:
            yield (*head, event.signal, None, *no_trade)
        elif type(event) is PaperSignal:
            yield (*head, event.id, None, *no_trade)
        elif type(event) is Correction and event.outcomes:
            for seq in event.withdrawn:
                yield (event.desk, -seq, *head[2:], None, None, *no_trade)


def read_state(client: "Client", desk: str, position: int) -> bytes:
    """Returns no bytes if a later state has replaced the one at this position."""
    where = "desk = {desk:String} AND position = {position:Int64}"
    query = f"SELECT state FROM stored_unvetoed_states WHERE {where} LIMIT 1"
    return client.raw_query(query, {"desk": desk, "position": position}, fmt="RawBLOB")


def progress(client: "Client", desk: str | None) -> dict[str, int]:
    of_desk = "" if desk is None else "AND desk = {desk:String}"
    found = client.query(
        f"""
        SELECT desk, max(position), max(vetoed) FROM (
            SELECT DISTINCT desk, -1 AS position, 1 AS vetoed FROM stored_decisions
            WHERE refused_by = 'memory_veto' {of_desk}
            UNION ALL SELECT desk, position, 0 FROM stored_unvetoed_states WHERE 1 {of_desk}
        ) GROUP BY desk""",
        None if desk is None else {"desk": desk},
    )
    return {name: position for name, position, vetoed in found.result_rows if vetoed}


def compare(client: "Client", desk: str, position: int, agent: str | None) -> Comparison:
    bound = {"desk": desk, "position": position, "agent": agent}
    with_veto = _curves(client, _WITH_VETO, bound)
    left_out: dict[str, int] = dict(
        client.query(  # type: ignore[arg-type]
            f"SELECT currency, count() FROM ({_OUTCOMES} AND NOT shadow AND refused_by IS NOT NULL)"
            f" WHERE {_OF_AGENT} GROUP BY currency",
            bound,
        ).result_rows
    )
    entries, blind, vetoed, with_result = client.query(_REFUSALS, bound).result_rows[0]
    unjudged = (_UNJUDGED.format(events=events) for events in (_REVIEWED_UNVETOED, _REVIEWED))
    without_veto: dict[str, Curve] | None = with_veto
    # Under a desk's limits, a refusal of one agent can change another's trades.
    if vetoed or (agent is not None and client.query(_ANY_VETO, bound).result_rows):
        is_comparable = not client.query("({}) EXCEPT ({})".format(*unjudged), bound).result_rows
        without_veto = _curves(client, _WITHOUT_VETO, bound) if is_comparable else None
    return Comparison(with_veto, without_veto, left_out, (entries, blind, vetoed, with_result))


def _curves(client: "Client", trades: str, bound: dict[str, Any]) -> dict[str, Curve]:
    found = client.query(
        f"""
        SELECT currency, min(opened), max(closed), sum(change), sum(shadows), arrayFilter(
            (_, n) -> (n - 1) % (intDiv(count(), {_POINTS}) + 1) = 0,
            arraySort(groupArray((closed, total))) AS points, arrayEnumerate(points)
        ) FROM (
            SELECT currency, toUnixTimestamp64Micro(closed_at) AS closed, sum(pnl) AS change,
                toUnixTimestamp64Micro(min(opened_at)) AS opened, countIf(shadow) AS shadows,
                sum(change) OVER (PARTITION BY currency ORDER BY closed) AS total
            FROM ({trades}) WHERE {_OF_AGENT} GROUP BY currency, closed
        ) GROUP BY currency ORDER BY currency""",
        bound,
    )
    return {currency: Curve(*curve) for currency, *curve in found.result_rows}
