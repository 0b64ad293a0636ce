"""Restores a backup into an empty log, which nobody can use until it is whole.

The embedded log is built aside and then moved into place. Kafka's topics cannot be moved, so they
are marked as unfinished, and the same restore goes on from where it stopped.
"""

import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from ...schemas.errors import BadInput, HotstoveError, Unavailable
from ...schemas.times import to_iso
from ...streams.log import Log
from ...streams.replay import rebuild
from ...streams.repository import DeskRepository
from ...streams.sqlite import SqliteLog
from ..runtime.alerts.position import forget_position
from ..runtime.files import sync_folder
from ..runtime.logs import (
    log_name,
    mark_restore,
    named_for_log,
    open_log,
    sqlite_path,
    unfinished_restore,
)
from ..runtime.ownership import try_lock
from ..runtime.pipeline import open_pipeline
from ..runtime.progress import OnProgress, unwatched
from ..server.tokens import Tokens
from ..settings import Settings
from .backup import facts_of
from .backup_file import Backup

_BATCH_FACTS = 10_000
_BATCH_BYTES = 4 * 2**20


class RestoredDesk(NamedTuple):
    desk: str
    facts: int
    digest: str


def restore(
    settings: Settings, backup: Backup, report: OnProgress = unwatched
) -> list[RestoredDesk]:
    """Calls no model and sends no alert. The read models are filled when they are next needed."""
    if settings.data.exists() and not settings.data.is_dir():
        raise BadInput(f"{settings.data} is no folder; choose another with --data")
    with ExitStack() as held:
        if not try_lock(settings.data, named_for_log(settings, "restore"), held):
            raise BadInput(f"another restore into {log_name(settings)} is running; wait for it")
        return (_into_sqlite if settings.kafka is None else _into_kafka)(settings, backup, report)


def _into_sqlite(settings: Settings, backup: Backup, report: OnProgress) -> list[RestoredDesk]:
    path = sqlite_path(settings)
    if path.exists():
        try:
            with SqliteLog(path) as log:
                log.ends("facts")
        except Unavailable as error:
            raise BadInput(
                f"{path} cannot be read ({error.__cause__}), and a restore overwrites nothing; "
                f"move {path.name}* away, or choose another --data folder"
            ) from None
    _require_unused(settings)
    Tokens(settings).require_no_conflict(backup.manifest.tokens)
    if path.with_name(f"{path.name}-wal").exists():  # SQLite removes it with the last connection.
        raise _in_use(settings)
    path.unlink()  # It holds no fact.
    draft = settings.data / "restoring" / path.name
    shutil.rmtree(draft.parent, ignore_errors=True)  # A restore that was killed leaves it behind.
    try:
        with SqliteLog(draft) as log:
            _append(log, backup, Counter(), report)
            restored = _fold(log, backup, report)
        if draft.with_name(f"{draft.name}-wal").exists():
            raise HotstoveError(f"{draft} could not be completed; check that its disk is not full")
        Tokens(settings).restore(backup.manifest.tokens)
        os.link(draft, path)
    except FileExistsError:
        raise _in_use(settings) from None
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)
    sync_folder(path.parent)
    return restored


def _into_kafka(settings: Settings, backup: Backup, report: OnProgress) -> list[RestoredDesk]:
    taken = to_iso(backup.manifest.taken)
    with open_log(settings, to_restore=True) as log:
        if is_new := unfinished_restore(log) != taken:
            _require_unused(settings)
        Tokens(settings).require_no_conflict(backup.manifest.tokens)
        if is_new:
            forget_position(log)  # From an earlier start, it would take every fact for news.
            mark_restore(log, taken)
        _append(log, backup, _counts(log), report)
        if _counts(log) != backup.manifest.desks:
            raise HotstoveError(
                f"something else wrote to {log_name(settings)} during the restore; stop it, and "
                "restore under another HOTSTOVE_KAFKA_PREFIX"
            )
        Tokens(settings).restore(backup.manifest.tokens)
        mark_restore(log, None)
        return _fold(log, backup, report)


def _require_unused(settings: Settings) -> None:
    with open_pipeline(settings) as pipeline:
        if any(pipeline.log.ends("facts").values()):
            raise BadInput(
                f"{log_name(settings)} holds facts, and a restore overwrites none; choose another "
                + ("--data folder" if settings.kafka is None else "HOTSTOVE_KAFKA_PREFIX")
            )
        if pipeline.log.worker_running():
            raise _in_use(settings)
        for model in pipeline.read_models:
            if model.exists:
                model.catch_up()  # It refuses a store that holds the rows of another log.


def _in_use(settings: Settings) -> BadInput:
    return BadInput(f"another process uses {log_name(settings)}; stop it, and restore again")


def _counts(log: Log) -> Counter[str]:
    return Counter(desk for desk, _ in facts_of(log, log.ends("facts")))


def _append(log: Log, backup: Backup, present: Counter[str], report: OnProgress) -> None:
    done, total = present.total(), sum(backup.manifest.desks.values())
    for batch in _batches(backup, present):
        for desk, messages in batch.items():
            log.append(desk, messages)
            done += len(messages)
        report("Restoring", done, total)


def _batches(backup: Backup, present: Counter[str]) -> Iterator[dict[str, list[bytes]]]:
    """Gives the facts by desk, less the first of each desk that are `present` already."""
    batch, facts, size, seen = defaultdict[str, list[bytes]](list), 0, 0, Counter[str]()
    for desk, message in backup.facts():
        seen[desk] += 1
        if seen[desk] > present[desk]:
            batch[desk].append(message)
            facts, size = facts + 1, size + len(message)
        if facts >= _BATCH_FACTS or size >= _BATCH_BYTES:
            yield batch
            batch, facts, size = defaultdict(list), 0, 0
    yield batch


def _fold(log: Log, backup: Backup, report: OnProgress) -> list[RestoredDesk]:
    rebuild(log, partial(report, "Folding"))
    desks = map(DeskRepository(log).load, sorted(backup.manifest.desks))
    return [RestoredDesk(desk.name, desk.facts, desk.digest) for desk in desks]
