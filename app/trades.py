"""These calls give a desk's or a file's closed trades as an Arrow table."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, get_args
from warnings import warn

import pyarrow as pa

from ..analysis.trades import trades_table
from ..processors.corrections.past import Reread
from ..processors.fold import Fold
from ..schemas.base import Derived
from ..schemas.conditions import Condition
from ..schemas.corrections import Correction
from ..schemas.errors import BadInput
from ..schemas.rejections import Rejected
from ..schemas.trading import Outcome
from ..sources.files.options import DateOrder, DecimalMark, NegativeFees, TradeKind
from ..sources.files.staging import Staged
from ..streams.reader import Reader
from .cli.file_flags import file_options
from .cli.history import checked_history, staging
from .runtime.pipeline import open_pipeline
from .runtime.progress import unwatched
from .settings import Settings, load_settings

_KEPT = (Outcome, Correction, Rejected)


def desk_trades(desk: str | None = None, *, when: str | None = None, **settings: Any) -> pa.Table:
    """Gives a desk's trades, or those that `when` selects. A server may run meanwhile.

    Settings, such as `data` or `kafka`, are found as the command line finds them unless given here.
    """
    condition = _condition(when)
    if unknown := settings.keys() - Settings.model_fields.keys():
        raise BadInput(f"{min(unknown)} is no setting; docs/settings.md lists them")
    found = load_settings(settings if desk is None else {**settings, "desk": desk})
    if found.kafka is None and not found.data.is_dir():
        raise BadInput(f"there is no data folder {found.data}; name yours with data=")
    with open_pipeline(found) as pipeline:
        pipeline.catch_up(found.desk)
        if found.desk not in pipeline.desks.names():
            raise BadInput(f"there is no desk {found.desk!r}; check the name, and data= or kafka=")
        batches = (b.only(Outcome, Correction) for b in Reader(pipeline.log, found.desk).batches())
        return trades_table((e for batch in batches for e in batch.decoded_events()), condition)


def file_trades(
    *paths: str | os.PathLike[str],
    when: str | None = None,
    symbol: str | None = None,
    agent: str | None = None,
    tz: str | None = None,
    interval: str | None = None,
    dates: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    negative_fees: NegativeFees | None = None,
    kind: TradeKind | None = None,
    columns: Mapping[str, str] | None = None,
) -> pa.Table:
    """Gives the trades in files of fills, trades and bars, or those that `when` selects.

    The other keywords are the flags of `hotstove ingest`, whose warnings are Python's here.
    """
    condition = _condition(when)
    if not paths:
        raise BadInput("name at least one file of trades or fills")
    for name, given, choices in (
        ("dates", dates, get_args(DateOrder)),
        ("decimal", decimal, get_args(DecimalMark)),
        ("negative_fees", negative_fees, get_args(NegativeFees)),
        ("kind", kind, get_args(TradeKind)),
    ):
        if given not in (None, *choices):
            raise BadInput(f"{name} is one of {', '.join(choices)}")
    named = [f"{role}={heading}" for role, heading in (columns or {}).items()]
    options = file_options(symbol, tz, interval, dates, decimal, agent, negative_fees, kind, named)
    with staging([os.fspath(path) for path in paths], options, unwatched) as staged:
        _, warnings = checked_history(staged)
        events = [event for event in _folded(staged) if type(event) in _KEPT]
    withdrawn = {seq for e in events if type(e) is Correction for seq in e.withdrawn}
    if rejected := [e for e in events if type(e) is Rejected and e.seq not in withdrawn]:
        warnings.append(f"{len(rejected):,} facts were rejected, the first: {rejected[0].message}")
    for warning in warnings:
        warn(warning, stacklevel=2)
    return trades_table(events, condition)


def _folded(staged: Staged) -> Iterator[Derived]:
    fold = Fold("analysis", past=Reread(staged))
    for _, _, events in fold.over(enumerate(staged)):
        yield from events
    yield from fold.finish()


def _condition(when: str | None) -> Condition | None:
    return None if when is None else Condition.parse(when)
