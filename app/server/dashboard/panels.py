"""Gathers the panels that come from the audit trail, as it stood at one position in the log."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from ....analysis.breakdowns import DIMENSIONS, breakdowns_of
from ....analysis.runs import ClosedTrade
from ....analysis.summary import WHY_UNMEASURED, Refusals
from ....schemas.amounts import EXACT, ZERO, plain
from ....schemas.paging import Paging
from ....schemas.times import from_datetime, to_iso
from ....sinks.clickhouse import listings
from ....sinks.clickhouse.history import History

if TYPE_CHECKING:
    from ....sinks.clickhouse.equity import Curve
    from ....sinks.clickhouse.store import ClickHouse

_MARKS = 500
_BROKEN_DOWN_TRADES = 100_000
_FILL_FIELDS = {"id", "time", "agent", "side", "quantity", "price"}


class Listed(NamedTuple):
    listing: listings.Listing
    rows: int


DECISIONS = Listed(listings.DECISIONS, 14)
TRADES = Listed(listings.TRADES, 12)
POSTS = Listed(listings.POSTS, 8)


def _shown(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    def spelled(value: Any) -> Any:
        if isinstance(value, datetime):
            return to_iso(from_datetime(value))
        return plain(value) if isinstance(value, Decimal) else value

    return [{name: spelled(value) for name, value in row.items()} for row in rows]


def page(
    audit: "ClickHouse",
    desk: str,
    position: int,
    listed: Listed,
    narrow: listings.Narrowing,
    paging: Paging,
) -> dict[str, Any]:
    history = History(audit, desk, position)
    found = listings.page(history, listed.listing, narrow, paging, listed.rows)
    return found._asdict() | {"rows": _shown(found.rows)}


def market(
    audit: "ClickHouse",
    desk: str,
    position: int,
    names: list[str],
    agent: str | None,
    since: int | None,
) -> dict[str, Any]:
    """`names` are a symbol and then its aliases.

    `marked_since` is set when there were too many marks: it is the time of the oldest shown.
    """
    history = History(audit, desk, position)
    prices = [p for name in names for p in audit.prices(desk, name, since=since, position=position)]
    fills = history.latest("fill", _MARKS, symbol=names, agent=agent, since=since)
    refusals = listings.refusals(history, names[0], agent, since, _MARKS)
    cut = max(
        fills[0].time if len(fills) == _MARKS else 0,
        from_datetime(refusals[0]["time"]) if len(refusals) == _MARKS else 0,
    )
    return {
        "symbol": names[0],
        "prices": [(to_iso(time), price) for time, price in sorted(prices)],
        "fills": [f.model_dump(mode="json", include=_FILL_FIELDS) for f in fills if f.time >= cut],
        "refusals": _shown(each for each in refusals if from_datetime(each["time"]) >= cut),
        "marked_since": to_iso(cut) if cut else None,
    }


def instincts(audit: "ClickHouse", desk: str, position: int, agent: str) -> dict[str, Any]:
    return {"changes": _shown(listings.instinct_scores(History(audit, desk, position), agent))}


def breakdowns(
    audit: "ClickHouse", desk: str, position: int, agent: str | None, held: str | None
) -> dict[str, Any]:
    """Most facts close no trade, so a caller that has `held` this `version` is told only that."""
    history = History(audit, desk, position)
    total, version = listings.real_trades_version(history, agent)
    if version == held:
        return {"version": version}
    rows = listings.real_trades(history, agent, ClosedTrade._fields, _BROKEN_DOWN_TRADES)
    return {
        "version": version,
        "trades": len(rows),
        "total": total,
        "titles": DIMENSIONS,
        "rows": [row.model_dump(mode="json") for row in breakdowns_of(map(ClosedTrade.of, rows))],
    }


def equity(
    audit: "ClickHouse", desk: str, position: int, until: int, agent: str | None = None
) -> dict[str, Any]:
    """Gives each currency's curves, or one curve and a null gain where `unmeasured` says why."""
    with_veto, without_veto, left_out, counts = audit.compare_runs(desk, position, agent)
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
