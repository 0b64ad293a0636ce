"""Defines what users query: each event once and as it stands, and only the facts that count.

These are plain views, because a materialized one can miss a batch after a crash.
"""

from collections.abc import Iterator
from pathlib import Path

from ...schemas.addresses import CHAIN_TX
from ...schemas.base import Derived, Event, Fact
from ...schemas.kinds import DERIVED, FACTS
from ...schemas.market import Tick
from ...schemas.trading import Fill, Outcome
from .corrections import counts, stands, voided_facts_view
from .tables import columns_of, models_of, table_of, view_of

# A paper agent's events share a view with the facts of their kind. Later columns follow these.
_SHARED_COLUMNS = {
    "signal": "desk time id agent symbol side size price intent goal momentum regime chain text "
    "paper strategy strategy_version position seq received",
    "fill": "desk time id agent symbol side quantity price fee fee_asset signal tx self_reported "
    "paper position seq received",
}
# As in the fold, a chain's hash names a transaction however its fills are spelled.
_ORDER = f"if(match(ifNull(tx, ''), '^({CHAIN_TX})$'), '', concat(side, symbol))"
_TX = f"desk, agent, {_ORDER}, ifNull(if(tx ILIKE '0x%', lower(tx), tx), '')"
# Released columns keep their types, and of those only a float can say that it is not known.
NO_PRICES = "cost = 0 AND exit_price = 0"
_OUTCOME_COLUMNS = (
    f"* REPLACE (if({NO_PRICES}, nan, return_pct) AS return_pct, "
    f"if({NO_PRICES}, NULL, turnover) AS turnover)"
)
_ABSENT = {"regime": "[]", "tags": "[]", "self_reported": "false"}


def statements() -> Iterator[str]:
    kinds = list(FACTS | DERIVED)
    for kind in kinds:
        selects = (f"SELECT {_columns(model)} FROM {_shown(model)}" for model in models_of(kind))
        yield f"CREATE OR REPLACE VIEW {view_of(kind)} AS {' UNION ALL '.join(selects)}"
    yield f"CREATE OR REPLACE VIEW events AS {' UNION ALL '.join(map(_as_event, kinds))}"
    yield voided_facts_view()
    yield from Path(__file__).with_suffix(".sql").read_text("utf-8").split(";\n")[:-1]


def rows_of(model: type[Event], known: str = "1") -> str:
    """Selects a model's rows that stand, by the corrections that `known` selects."""
    if issubclass(model, Derived):
        return f"{table_of(model)} FINAL WHERE {stands(known)}"
    key = "desk, symbol, time, id" if model is Tick else "desk, id"
    firsts = f"ORDER BY {key}, position LIMIT 1 BY {key}"
    return f"{table_of(model)} WHERE {known} AND {counts(known)} {firsts}"


def _shown(model: type[Event]) -> str:
    """A fill that its agent reported and a feed confirmed is shown once, as confirmed."""
    if model is not Fill:
        return rows_of(model)
    confirmed = f"SELECT {_TX} FROM stored_fills WHERE NOT self_reported AND {counts()}"
    is_repeat = f"self_reported AND ifNull(tx, '') != '' AND ({_TX}) IN ({confirmed})"
    return f"(SELECT * FROM {rows_of(model)}) WHERE NOT ({is_repeat})"


def _columns(model: type[Event]) -> str:
    if model is Outcome:
        return _OUTCOME_COLUMNS
    if model.kind not in _SHARED_COLUMNS:
        return "*"
    absent = _ABSENT | {"paper": "false" if issubclass(model, Fact) else "true"}
    names = dict.fromkeys([*_SHARED_COLUMNS[model.kind].split(), *FACTS[model.kind].model_fields])
    stored = columns_of(model).names
    return ", ".join(n if n in stored else f"{absent.get(n, 'NULL')} AS {n}" for n in names)


def _as_event(kind: str) -> str:
    fields = {name for model in models_of(kind) for name in model.model_fields}
    named = ("seq", "id", "agent", "symbol", "signal")
    columns = ", ".join(name if name in fields else f"NULL AS {name}" for name in named)
    return f"SELECT desk, time, '{kind}' AS kind, position, {columns} FROM {view_of(kind)}"
