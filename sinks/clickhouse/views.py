"""Defines what users query: each event once, and no fact that the fold rejected or ignored.

These are plain views, because a materialized one can miss a batch after a crash.
"""

from collections.abc import Iterator
from pathlib import Path

from ...schemas.base import Derived, Event, Fact
from ...schemas.kinds import DERIVED, FACTS
from ...schemas.market import Tick
from .tables import columns_of, models_of, table_of, view_of

_ACCEPTED = "(desk, position) NOT IN (SELECT desk, position FROM stored_rejections)"
# A paper agent's events share a view with the facts of their kind. Later columns follow these.
_SHARED_COLUMNS = {
    "signal": "desk time id agent symbol side size price intent goal momentum regime chain text "
    "paper strategy strategy_version position seq received",
    "fill": "desk time id agent symbol side quantity price fee fee_asset signal tx self_reported "
    "paper position seq received",
}
_ABSENT = {"regime": "[]", "tags": "[]", "self_reported": "false"}


def statements() -> Iterator[str]:
    kinds = list(FACTS | DERIVED)
    for kind in kinds:
        selects = (f"SELECT {_columns(model)} FROM {_rows(model)}" for model in models_of(kind))
        yield f"CREATE OR REPLACE VIEW {view_of(kind)} AS {' UNION ALL '.join(selects)}"
    yield f"CREATE OR REPLACE VIEW events AS {' UNION ALL '.join(map(_as_event, kinds))}"
    yield from Path(__file__).with_suffix(".sql").read_text("utf-8").split(";\n")[:-1]


def _rows(model: type[Event]) -> str:
    if issubclass(model, Derived):
        return f"{table_of(model)} FINAL"
    key = "desk, symbol, time, id" if model is Tick else "desk, id"
    return f"{table_of(model)} WHERE {_ACCEPTED} ORDER BY {key}, position LIMIT 1 BY {key}"


def _columns(model: type[Event]) -> str:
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
