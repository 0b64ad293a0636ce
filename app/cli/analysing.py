"""Gives the analysis commands their facts, and keeps a desk's latest falsify result."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from ...analysis.cash import WithCash
from ...analysis.falsify import Falsification
from ...analysis.reconciliation import Reconciliation
from ...analysis.spool import Facts, Spool, spooled
from ...schemas.base import Fact
from ...schemas.errors import BadInput
from ...schemas.fields import Positive
from ...sources.files.options import Options
from ...sources.files.staging import Staged
from ..runtime.pipeline import open_pipeline
from ..settings import Settings
from . import terminal
from .history import checked_history, staging, understood

_NICENESS = 10
_FACTS_PER_STEP = 500


CashFlag = Annotated[
    str | None,
    typer.Option("--cash", metavar="AMOUNT", help="What each account starts with, for limits."),
]


@contextmanager
def chosen_facts(
    settings: Settings, files: list[str] | None, options: Options, cash: str | None
) -> Iterator[tuple[Facts, list[Reconciliation]]]:
    """Gives the facts of these files and how their figures fit, or with none the desk's facts."""
    amount = None if cash is None else _amount(cash)
    if files:
        with _file_facts(files, options) as (staged, reconciled):
            amount = amount or _stated_cash(staged)
            yield WithCash(staged, amount) if amount else staged, reconciled
    elif options != Options():
        raise BadInput("these flags say how to read files, and no file is given; leave them out")
    else:
        with desk_facts(settings) as copy:
            yield WithCash(copy, amount) if amount else copy, []


def _amount(cash: str) -> Decimal:
    try:
        return TypeAdapter[Decimal](Positive).validate_python(cash)
    except ValidationError:
        raise BadInput(f"--cash takes an amount above 0, like 2500, not {cash[:40]!r}") from None


def _stated_cash(staged: Staged) -> Decimal | None:
    """Gives the starting balance that all files of trades agree on, unless a fact states one."""
    stated = {file.starting_cash for file in staged.files if file.kind == "fills"}
    return stated.pop() if len(stated) == 1 and not any(staged.of_kind("agent")) else None


@contextmanager
def desk_facts(settings: Settings) -> Iterator[Spool]:
    """Copies the desk's facts, and closes the log again before the long work starts."""
    _lower_priority()
    with ExitStack() as stack:
        with open_pipeline(settings) as pipeline:
            facts = stack.enter_context(
                spooled(_shown("Reading the log", pipeline.facts(settings.desk)))
            )
        if not facts.count:
            raise BadInput(
                f"desk {settings.desk!r} is empty; fill it with `hotstove ingest` or "
                "`hotstove backtest`, or select another with --desk"
            )
        yield facts


@contextmanager
def _file_facts(
    paths: list[str], options: Options
) -> Iterator[tuple[Staged, list[Reconciliation]]]:
    """Gives the facts that these files would put on an empty desk, and how their figures fit."""
    _lower_priority()
    with ExitStack() as stack:
        with terminal.stages() as report:
            staged = stack.enter_context(staging(paths, options, report))
        for file in staged.files:
            terminal.note(understood(file))
        reconciled, warnings = checked_history(staged)
        for agreed in filter(None, map(Reconciliation.agreement, reconciled)):
            terminal.note(agreed)
        for warning in warnings:
            terminal.warn(warning)
        # A report is often passed on, so it names no folder.
        named = [own.model_copy(update={"file": Path(own.file).name}) for own in reconciled]
        yield staged, [own for own in named if own.comparisons]


def _lower_priority() -> None:
    """Long folds must not take the processor from a server that answers checks."""
    os.nice(max(_NICENESS - os.nice(0), 0))


def _shown(stage: str, facts: Iterable[Fact], total: int | None = None) -> Iterator[Fact]:
    rest = iter(facts)
    with terminal.progress(stage, total) as advance:
        while batch := list(islice(rest, _FACTS_PER_STEP)):
            yield from batch
            advance(len(batch))


class Watched:
    """Gives the same facts, and shows the progress of each pass but those within another."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._is_shown = False

    def __iter__(self) -> Iterator[Fact]:
        return iter(self._facts) if self._is_shown else self._pass()

    def __len__(self) -> int:
        return len(self._facts)

    def of_kind(self, kind: str) -> Iterator[Fact]:
        return self._facts.of_kind(kind)

    def _pass(self) -> Iterator[Fact]:
        self._is_shown = True
        try:
            yield from _shown("Folding", self._facts, len(self._facts))
        finally:
            self._is_shown = False


def keep_falsification(settings: Settings, result: Falsification) -> None:
    path = _kept_at(settings)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(result.model_dump_json(), encoding="utf-8")


def latest_falsification(settings: Settings) -> Falsification | None:
    path = _kept_at(settings)
    try:
        return Falsification.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        terminal.warn(f"{path} cannot be read; `hotstove falsify` writes it again")
        return None


def _kept_at(settings: Settings) -> Path:
    # A desk's name may hold anything that a file's may not.
    return settings.data / "falsify" / f"{sha256(settings.desk.encode()).hexdigest()[:32]}.json"
