"""Gathers the data of each panel, as the desk stood at one position in the log."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from heapq import nlargest
from typing import TYPE_CHECKING, Any

from ....analysis.explain import explain
from ....analysis.summary import WHY_UNMEASURED, Refusals
from ....processors.views.desk import desk_view, live_chunks
from ....schemas.amounts import EXACT, ZERO, plain
from ....schemas.base import Event
from ....schemas.knowledge import Knowledge
from ....schemas.times import to_iso
from ....sinks.clickhouse.history import History
from ....sources.arena import arena
from ....streams.desk import Desk
from ...runtime.errors import NotFound

if TYPE_CHECKING:
    from ....sinks.clickhouse.equity import Curve
    from ....sinks.clickhouse.store import ClickHouse
    from ...runtime.pipeline import Pipeline

_ROWS = 100
_MARKS = 200
_INSTINCT_CHANGES = 1000
_SOURCES = 50
_CHUNKS_PER_SOURCE = 20
_INTERNAL_SOURCES = ("ai_learning", "gate", "seed")


def _shown(events: Iterable[Event], fields: str) -> list[dict[str, Any]]:
    return [event.model_dump(mode="json", include=set(fields.split())) for event in events]


def moment(desk: Desk) -> dict[str, Any]:
    state = desk.fold.state
    chunks = live_chunks(state)
    return {
        "facts": desk.facts,
        "position": desk.position,
        "state": desk_view(state),
        "knowledge": {
            "count": len(chunks),
            "chunks": _shown(
                _newest_of_each_source(chunks), "source text confidence pinned known_at expires_at"
            ),
        },
    }


def start(pipeline: "Pipeline", desk: str) -> dict[str, Any]:
    """Finds where the slider begins. A policy that was set on an empty desk has no date."""
    first = next((fact for fact in pipeline.facts(desk) if fact.time), None)
    if first is None:
        raise NotFound("this desk has no dated fact yet")
    return {"time": to_iso(first.time), "simulated": first.id == arena()[0].id}


def _newest_of_each_source(chunks: list[Knowledge]) -> list[Knowledge]:
    """News of the outside world comes first, and no busy source crowds out the others."""
    by_source = defaultdict(list)
    for chunk in chunks:
        by_source[chunk.source].append(chunk)
    sources = sorted(by_source, key=lambda source: (source in _INTERNAL_SOURCES, source))[:_SOURCES]
    return [
        chunk
        for source in sources
        for chunk in nlargest(_CHUNKS_PER_SOURCE, by_source[source][::-1], key=lambda c: c.known_at)
    ]


def decisions(
    audit: "ClickHouse", desk: str, position: int, agent: str | None, refused: bool
) -> list[dict[str, Any]]:
    history = History(audit, desk, position)
    found = history.latest("decision", _ROWS, agent=agent, allowed=False if refused else None)
    fields = "seq time signal agent symbol side price allowed advisory reason refused_by summary"
    return _shown(found[::-1], fields)


def market(
    audit: "ClickHouse", desk: str, position: int, symbol: str, since: int | None
) -> dict[str, Any]:
    """`marked_since` is set when there were too many marks: it is the time of the oldest shown."""
    history = History(audit, desk, position)
    prices = audit.prices(desk, symbol, since=since, position=position)
    fills = history.latest("fill", _MARKS, symbol=symbol, since=since)
    refusals = history.latest("decision", _MARKS, symbol=symbol, since=since, allowed=False)
    cut = max((marks[0].time for marks in (fills, refusals) if len(marks) == _MARKS), default=0)
    refusals = [each for each in refusals if each.time >= cut and each.price is not None]
    return {
        "symbol": symbol,
        "prices": [(to_iso(time), price) for time, price in prices],
        "fills": _shown([f for f in fills if f.time >= cut], "id time agent side quantity price"),
        "refusals": _shown(refusals, "signal time agent price reason summary"),
        "marked_since": to_iso(cut) if cut else None,
    }


def agent(audit: "ClickHouse", desk: str, position: int, name: str) -> dict[str, Any]:
    history = History(audit, desk, position)
    instincts = history.latest("instinct", _INSTINCT_CHANGES, agent=name)
    states = history.latest("agent_state", 1, agent=name)
    return {
        "instincts": _shown(instincts, "time name score"),
        "states": _shown(states, "time why"),
    }


def posts(audit: "ClickHouse", desk: str, position: int) -> list[dict[str, Any]]:
    history = History(audit, desk, position)
    claims = history.latest("claim", _ROWS)
    ids = [claim.id for claim in claims]
    checks = history.latest("fact_check", _ROWS, claim=ids) if ids else []
    truthful = {check.claim: check.truthful for check in checks}
    shown = _shown(claims[::-1], "id time agent claim symbol text")
    return [{**post, "truthful": truthful.get(post["id"])} for post in shown]


def explanation(audit: "ClickHouse", desk: str, position: int, id: str) -> dict[str, Any]:
    found = explain(audit, desk, id, position)
    if found is None:
        raise NotFound(f"desk {desk!r} had no decision or claim {id[:200]!r} at that time")
    return found.model_dump(mode="json")


def equity(audit: "ClickHouse", desk: str, position: int, until: int) -> dict[str, Any]:
    """Gives each currency's curves, or one curve and a null gain where `unmeasured` says why."""
    with_veto, without_veto, left_out, counts = audit.compare_runs(desk, position)
    totals = [{c: run[c].net_pnl for c in run} for run in (with_veto, without_veto or {})]
    unmeasured = Refusals(*counts).unmeasured(without_veto is not None, totals[0] != totals[1])
    found: dict[str, Any] = {}
    for currency in with_veto | (without_veto or {}):
        actual, unvetoed = with_veto.get(currency), (without_veto or {}).get(currency)
        curves = [curve for curve in (actual, unvetoed) if curve]
        first = min(curve.first_opened_at for curve in curves)
        last = max(until, *(curve.last_closed_at for curve in curves))
        line, net_pnl = _line(actual, first, last)
        found[currency] = {
            "with_veto": line,
            "left_out": left_out.get(currency, 0),
            "veto_gain": None,
        }
        if unmeasured is None:
            line, unvetoed_pnl = _line(unvetoed, first, last)
            found[currency] |= {
                "without_veto": line,
                "veto_gain": plain(EXACT.subtract(net_pnl, unvetoed_pnl)),
                "estimated": unvetoed.estimated if unvetoed else 0,
            }
    why = unmeasured and WHY_UNMEASURED[unmeasured]
    return {"ready": True, "currencies": found, "unmeasured": why}


def _line(curve: "Curve | None", first: int, last: int) -> tuple[list[tuple[str, str]], Decimal]:
    """Returns a curve's points from zero at `first` to its net P&L at `last`, and that P&L."""
    points, net_pnl = (curve.points, curve.net_pnl) if curve else ([], ZERO)
    whole = [(first, ZERO), *points, (last, net_pnl)]
    return [(to_iso(time), plain(total)) for time, total in whole], net_pnl
