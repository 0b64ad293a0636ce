"""What the analysis commands share: the facts to analyse, and a desk's latest falsify result."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path

from pydantic import ValidationError

from ...analysis.falsify import Falsification
from ...analysis.spool import Spool, spooled
from ...processors.core.state import DeskState
from ...schemas.base import Fact
from ...schemas.clock import now
from ...schemas.errors import BadInput
from ...sources.files.options import Options
from ..runtime.pipeline import open_pipeline
from ..settings import Settings
from . import terminal
from .history import history_warnings, staging, understood


@contextmanager
def desk_facts(settings: Settings) -> Iterator[Spool]:
    """The desk's facts as they are now. The log is closed again before the long work starts."""
    with ExitStack() as stack:
        with open_pipeline(settings) as pipeline:
            facts = stack.enter_context(
                spooled(watched("Reading the log", pipeline.facts(settings.desk)))
            )
        if not facts.count:
            raise BadInput(
                f"desk {settings.desk!r} is empty; fill it with `hotstove ingest` or "
                "`hotstove backtest`, or select another with --desk"
            )
        yield facts


@contextmanager
def file_facts(paths: list[str], options: Options) -> Iterator[Spool]:
    """The facts that these files would put on an empty desk."""
    with ExitStack() as stack:
        with terminal.stages() as report, staging(paths, options, report) as staged:
            for file in staged.files:
                terminal.note(understood(file))
            for warning in staged.warnings + history_warnings(staged, DeskState()):
                terminal.warn(warning)
            stamp = {"received": now()}
            stamped = (fact if fact.received else fact.model_copy(update=stamp) for fact in staged)
            facts = stack.enter_context(spooled(stamped))
        yield facts


def watched(stage: str, facts: Iterable[Fact], total: int | None = None) -> Iterator[Fact]:
    """The same facts, with progress shown while they are read."""
    with terminal.progress(stage, total) as advance:
        for fact in facts:
            yield fact
            advance(1)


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
