"""A user's files on their way to a desk, and what the user is told about them."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain

from ...analysis.reconciliation import Reconciliation, partings
from ...processors.core.state import DeskState
from ...processors.core.wording import clock_is_ahead
from ...schemas.clock import is_ahead
from ...schemas.errors import BadInput
from ...schemas.policy import PolicyChange
from ...schemas.times import to_iso
from ...sources.files.cells.intervals import spelled
from ...sources.files.options import Options
from ...sources.files.staging import Staged, Wallets, stage_files
from ...sources.files.summary import FileSummary
from ...streams.submit import Receipt
from ..runtime.alerts.position import note_copy
from ..runtime.pipeline import Pipeline, prepared
from ..runtime.progress import OnProgress
from ..runtime.reconciliation import reconcile
from ..runtime.rehearsal import uncovered_sales, unknown_contracts
from .terminal import warn

_SYMBOLS_SHOWN = 4
_ADVISOR_GATES = ("advisor.gate_buy", "advisor.gate_sell")


def staging(
    paths: Sequence[str], options: Options, report: OnProgress, wallets: Wallets = dict
) -> AbstractContextManager[Staged]:
    return stage_files(
        paths, options, prepared, lambda path, n: report(f"Reading {path}", n, None), wallets
    )


def submit_history(
    pipeline: Pipeline, desk: str, staged: Staged, report: OnProgress
) -> Iterator[Receipt]:
    """Submits the facts as it is iterated. With the advisor's gate on, reviews get verdicts."""
    if staged.is_recording:
        note_copy(pipeline.log, desk)
    receipts = pipeline.submit_all(desk, staged)
    is_gated = not staged.is_recording and _may_derive_reviews(pipeline, desk, staged)
    if pipeline.settings.llm_url and (is_gated or _reads_posts(pipeline, desk, staged)):
        from ..runtime.advising import submit_advised

        receipts = submit_advised(pipeline, desk, staged)
    elif is_gated:
        warn(
            "the advisor's gate is on and HOTSTOVE_LLM_URL is not set, so a signal that gets "
            "no verdict from elsewhere times out and is refused"
        )
    done, total = 0, len(staged)
    for receipt in receipts:
        done += len(receipt.ids)
        report("Appending", done, total)
        yield receipt


def _reads_posts(pipeline: Pipeline, desk: str, staged: Staged) -> bool:
    """Tells whether the owner has asked that the model read the posts of a history too."""
    if staged.is_recording or not any(staged.of_kind("claim")):
        return False
    changes = (fact.set for fact in staged.of_kind("policy") if isinstance(fact, PolicyChange))
    with pipeline.desks.get(desk) as view:
        policy = view.state.policy.claims
    return policy.read == "all" or any(each.get("claims.read") == "all" for each in changes)


def _may_derive_reviews(pipeline: Pipeline, desk: str, staged: Staged) -> bool:
    with pipeline.desks.get(desk) as view:
        own = (agent.own_policy for agent in view.state.agents.values())
        policies = [view.state.policy.flat(), *own]
        on_paper = any(agent.strategy for agent in view.state.agents.values())
    changes = (fact.set for fact in staged.of_kind("policy") if isinstance(fact, PolicyChange))
    gated = any(values.get(key) for values in chain(policies, changes) for key in _ADVISOR_GATES)
    return gated and (on_paper or any(chain(staged.of_kind("signal"), staged.of_kind("agent"))))


def understood(file: FileSummary, with_columns: bool = False) -> str:
    symbols = sorted(file.symbols)
    named = ", ".join(symbols) if len(symbols) <= _SYMBOLS_SHOWN else f"{len(symbols):,} symbols"
    interval = f"{spelled(file.interval_s)} " if file.interval_s and file.kind == "bars" else ""
    kind = file.kind.removesuffix("s") if file.rows == 1 else file.kind
    text = f"{file.path}: {file.rows:,} {interval}{kind}" + (f" of {named}" if named else "")
    if file.first is not None and file.last is not None:
        text += f", {to_iso(file.first)} to {to_iso(file.last)}"
    text += f" ({file.format}; zone {file.zone})"
    if with_columns and file.columns:
        text += "\n  " + ", ".join(f"{role}: {name}" for role, name in file.columns.items())
    return text


def checked_history(staged: Staged) -> tuple[list[Reconciliation], list[str]]:
    """Tells how the files' own figures fit an empty desk's, and all that their reader must know."""
    # A result that leaves some trades out would pass for the whole.
    if not staged.is_recording and (unknown := unknown_contracts(staged, DeskState())):
        raise BadInput("; ".join(unknown))
    reconciled = reconcile(staged, DeskState())
    warnings = staged.warnings + history_warnings(staged, DeskState())
    return reconciled, warnings + partings(reconciled)


def history_warnings(staged: Staged, state: DeskState) -> list[str]:
    """Of a history that is well formed, and that the desk would still get wrong."""
    return [
        *_older_than_clock(staged, state),
        *uncovered_sales(staged, state),
        *unknown_contracts(staged, state),
    ]


def _older_than_clock(staged: Staged, state: DeskState) -> Iterator[str]:
    if is_ahead(state.clock, staged.received):
        yield clock_is_ahead(state.clock, staged.received)
        return
    for file, count in staged.before(state.clock):
        yield (
            f"{file.path}: {count:,} of its facts are older than the desk's clock "
            f"({to_iso(state.clock)}). They arrive late: they change no earlier decision, and "
            "trades are judged by the market as the desk last saw it. To learn from a history, "
            "ingest its bars and trades in one command into an empty desk (--desk NAME)"
        )
