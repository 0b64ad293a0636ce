"""Closed trades make an Arrow table, with a column for each feature of their entries."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from ..schemas.base import Derived
from ..schemas.conditions import FEATURES, Condition
from ..schemas.corrections import Correction
from ..schemas.errors import HotstoveError
from ..schemas.trading import PRICED_FIGURES, Outcome
from ..sinks.clickhouse.tables import to_arrow

_COLUMNS = (
    *("id", "signal", "opened_at", "closed_at", "pnl", "currency", "return_pct", "cost", "fees"),
    *("funding", "turnover", "quantity", "entry_price", "exit_price", "exit_reason", "tags"),
    *("best_excursion_pct", "worst_excursion_pct", "refused_by"),
)
_AMOUNT = pa.decimal128(38, 18)  # Polars and DuckDB have no wider decimal.


def trades_table(events: Iterable[Derived], condition: Condition | None = None) -> pa.Table:
    """Gives the real trades that stand after these events, in order of entry."""
    outcomes = sorted(_standing(events), key=lambda outcome: outcome.opened_at)
    if condition is not None:
        outcomes = [each for each in outcomes if condition.holds(vars(each.features))]
    stored = to_arrow(Outcome, outcomes).flatten()
    columns = {name: stored[name] for name in _COLUMNS}
    for name in ("return_pct", *PRICED_FIGURES):
        is_unknown = pa.array([name in each.unknown_figures() for each in outcomes], pa.bool_())
        columns[name] = pc.if_else(is_unknown, None, columns[name])
    columns |= {name: stored[f"features.{name}"] for name in FEATURES}
    for name, column in columns.items():
        try:
            columns[name] = column.cast(_AMOUNT) if pa.types.is_decimal(column.type) else column
        except pa.ArrowInvalid:
            raise HotstoveError(
                f"a trade's {name} is 1e20 or more; void its fills, or read `outcomes` with SQL"
            ) from None
    return pa.table(columns)


def _standing(events: Iterable[Derived]) -> Iterable[Outcome]:
    outcomes: dict[int, Outcome] = {}
    for event in events:
        if type(event) is Outcome and not event.shadow:
            outcomes[event.seq] = event
        elif type(event) is Correction:
            for seq in event.withdrawn:
                outcomes.pop(seq, None)
    return outcomes.values()
