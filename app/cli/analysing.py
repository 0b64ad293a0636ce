"""Gives the analysis commands their facts, and keeps a desk's latest falsify result."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from itertools import islice
from pathlib import Path

from pydantic import ValidationError

from ...analysis.falsify import Falsification
from ...analysis.findings import Reconciliation, partings
from ...analysis.spool import Spool, spooled
from ...processors.core.state import DeskState
from ...schemas.base import Fact
from ...schemas.errors import BadInput
from ...sources.files.options import Options
from ..runtime.pipeline import open_pipeline
from ..runtime.reconciliation import reconcile
from ..runtime.rehearsal import unknown_contracts
from ..settings import Settings
from . import terminal
from .history import history_warnings, staging, understood

_NICENESS = 10
_FACTS_PER_STEP = 500


@contextmanager
def desk_facts(settings: Settings) -> Iterator[Spool]:
    """Copies the desk's facts, and closes the log again before the long work starts."""
    _lower_priority()
    with ExitStack() as stack:
        with open_pipeline(settings) as pipeline:
            facts = stack.enter_context(
                spooled(Watched("Reading the log", pipeline.facts(settings.desk)))
            )
        if not facts.count:
            raise BadInput(
                f"desk {settings.desk!r} is empty; fill it with `hotstove ingest` or "
                "`hotstove backtest`, or select another with --desk"
            )
        yield facts


@contextmanager
def file_facts(
    paths: list[str], options: Options
) -> Iterator[tuple[Iterable[Fact], list[Reconciliation]]]:
    """Gives the facts that these files would put on an empty desk, and how their figures fit."""
    _lower_priority()
    with ExitStack() as stack:
        with terminal.stages() as report:
            staged = stack.enter_context(staging(paths, options, report))
        for file in staged.files:
            terminal.note(understood(file))
        # A result that leaves some trades out would pass for the whole.
        if not staged.is_recording and (unknown := unknown_contracts(staged, DeskState())):
            raise BadInput("; ".join(unknown))
        reconciled = reconcile(staged, DeskState())
        for agreed in filter(None, map(Reconciliation.agreement, reconciled)):
            terminal.note(agreed)
        warnings = staged.warnings + history_warnings(staged, DeskState())
        for warning in warnings + partings(reconciled):
            terminal.warn(warning)
        # A report is often passed on, so it names no folder.
        named = [own.model_copy(update={"file": Path(own.file).name}) for own in reconciled]
        yield Watched("Folding", staged, len(staged)), [own for own in named if own.findings]


def _lower_priority() -> None:
    """Long folds must not take the processor from a server that answers checks."""
    os.nice(max(_NICENESS - os.nice(0), 0))


class Watched:
    """Gives the same facts, and shows progress while they are read for the first time."""

    def __init__(self, stage: str, facts: Iterable[Fact], total: int | None = None) -> None:
        self._stage, self._facts, self._total = stage, facts, total
        self._is_read = False

    def __iter__(self) -> Iterator[Fact]:
        was_read, self._is_read = self._is_read, True
        return iter(self._facts) if was_read else self._shown(iter(self._facts))

    def _shown(self, rest: Iterator[Fact]) -> Iterator[Fact]:
        with terminal.progress(self._stage, self._total) as advance:
            while batch := list(islice(rest, _FACTS_PER_STEP)):
                yield from batch
                advance(len(batch))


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
