"""Leaves out the trades that a desk holds in other words, or takes the desk's version back."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from ...schemas import codec
from ...schemas.base import Fact
from ...schemas.errors import BadInput
from ...schemas.limits import LISTED_IDS
from ...schemas.times import DAY, HOUR, to_iso
from ...sources.files.merging.repeats import WIDEST_SHIFT, Shift
from ...sources.files.staging import Staged
from ...streams.desk import Desk
from ...streams.log import Log
from ..runtime.pipeline import Pipeline
from ..runtime.voiding import VoidRequest, void
from .options import login

Earlier = Literal["replace", "keep"]
_LONGEST_ORDER = 90 * DAY  # An earlier reading may have dated a fill when it was ordered.
_REASON = "replaced by a later import of the same trades"


def match_desk(
    staged: Staged, log: Log, view: Desk, earlier: Earlier | None
) -> tuple[list[str], list[tuple[int, str]]]:
    """Drops the repeats. It gives warnings, and the stamps and ids of the facts to be replaced."""
    tables = [staged.files[number] for number in staged.repeats.tables]
    contracts = view.state.contracts.items()
    staged.drop_terms({*view.state.aliases, *(name for name, terms in contracts if terms.stated)})
    if not tables or not view.state.agents:
        return [], []
    since = min(file.first or 0 for file in tables) - _LONGEST_ORDER
    if any(staged.of_kind("position")):  # Any older trade may account for an opening position.
        since = 0
    until = max(file.last or 0 for file in tables) + WIDEST_SHIFT
    shifts = staged.repeats.pair_desk(_held_trades(log, view, since, until))
    warnings = []
    for shift in shifts if earlier != "replace" else ():
        if shift.is_proven:
            warnings.append(
                f"{_shifted(staged, shift)}, under the same trade ids, and count once. If this "
                "reading is the right one, give --replace to void the earlier import"
            )
        elif earlier == "keep":
            staged.repeats.keep_both(shift)
        else:
            raise BadInput(
                f"{_shifted(staged, shift)}, as if read in another zone, so nothing is appended. "
                "Give --replace to void the earlier import and book this one, or --keep-both if "
                "they are other trades"
            )
    replaced = staged.repeats.replace() if earlier == "replace" else []
    staged.drop_repeats()
    return warnings, replaced


def _held_trades(log: Log, view: Desk, since: int, until: int) -> Iterator[Fact]:
    """Gives the desk's fills, positions and payments that are neither rejected nor voided."""
    shard, voided = ("facts", log.partition_of(view.name)), view.state.amendments.voided
    for span in view.index.between(since, until):
        for position, key, payload in log.scan(shard, span.start, span.stop):  # type: ignore[arg-type]
            if key != view.name or view.index.is_rejected(position) or voided.holds(position):
                continue
            with suppress(codec.Undecodable):
                if codec.kind_of(payload) in ("fill", "funding", "position", "transfer", "income"):
                    yield codec.decode_fact(payload)


def _shifted(staged: Staged, shift: Shift) -> str:
    way = "later" if shift.later > 0 else "earlier"
    return (
        f"{staged.files[shift.file].path}: {shift.fills:,} of its fills are on the desk already, "
        f"dated {abs(shift.later) / HOUR:g}h {way}"
    )


def take_back(pipeline: Pipeline, desk: str, replaced: list[tuple[int, str]]) -> None:
    """Voids an import at one stroke where all of it goes. Else its bars and other trades stay."""
    imports: dict[int, list[str]] = defaultdict(list)
    for received, id in replaced:
        imports[received].append(id)
    ids: list[str] = []
    for received, own in imports.items():
        whole = VoidRequest(reason=_REASON, by=login(), imported=to_iso(received))
        if len(own) > LISTED_IDS and void(pipeline, desk, whole, dry_run=True).voided == len(own):
            void(pipeline, desk, whole)
        else:
            ids += own
    # From the newest back, each void has the least to fold again.
    for end in range(len(ids), 0, -LISTED_IDS):
        named = ids[max(end - LISTED_IDS, 0) : end]
        void(pipeline, desk, VoidRequest(reason=_REASON, by=login(), ids=named))
