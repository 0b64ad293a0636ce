"""Brings a ClickHouse database up to date, from the numbered files in `migrations/`.

A released table is changed only by a new file, and the views are made anew after the last. Each
statement is safe to repeat, since a crash can come between a file and the record of it, and
several processes may migrate at once.
"""

import random
import re
import time
from pathlib import Path

from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import DatabaseError

from ...schemas.errors import HotstoveError
from . import views

_FILES = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
# This is when the tables were last completed, or 0 while they are being made.
GENERATION = f"SELECT toUInt32(max(applied)) FROM migrations WHERE version = {len(_FILES)}"
_CREATE_MIGRATIONS = (
    "CREATE TABLE IF NOT EXISTS migrations (version UInt32, applied DateTime('UTC')) "
    "ENGINE = ReplacingMergeTree ORDER BY version"
)
_CREATED = re.compile(r"^CREATE (?:TABLE IF NOT EXISTS|OR REPLACE VIEW) (\w+)", re.MULTILINE)
# Another process is at the same table, or this replica has not seen the last statement yet.
_RACES = {"CANNOT_ASSIGN_ALTER", "TABLE_ALREADY_EXISTS", "UNKNOWN_TABLE"}
_RETRY_PAUSES_S = (0.1, 0.2, 0.5, 1, 2, 4)


def migrate(client: Client) -> None:
    version = 0
    if client.command("EXISTS TABLE migrations"):  # A read-only login may only ask.
        version = client.query("SELECT max(version) FROM migrations").result_rows[0][0]
    else:
        _run(client, _CREATE_MIGRATIONS)
    if version > len(_FILES):
        raise HotstoveError(
            f"a newer hotstove wrote this ClickHouse database (schema {version}, and this one "
            f"knows {len(_FILES)}); upgrade hotstove, or use another database"
        )
    _apply_after(client, version)


def recreate(client: Client) -> None:
    """Drops and makes again what the migrations made, and leaves the user's own tables alone."""
    scripts = [*(file.read_text(encoding="utf-8") for file in _FILES), *views.statements()]
    made = [name for script in scripts for name in _CREATED.findall(script)]
    # These go first, so that a crash halfway leaves a database that is migrated and filled afresh.
    # They go last too, as a process that opens it meanwhile counts on tables that are dropped.
    records = ["migrations", "stored_progress"]
    for name in [*records, *reversed(made), *records]:
        client.command(f"DROP TABLE IF EXISTS {name} SYNC")
    _run(client, _CREATE_MIGRATIONS)
    _apply_after(client, 0)


def _apply_after(client: Client, version: int) -> None:
    for number, file in enumerate(_FILES[version:], version + 1):
        statements = file.read_text(encoding="utf-8").split(";\n")[:-1]
        for statement in [*statements, *(views.statements() if file == _FILES[-1] else ())]:
            _run(client, statement)
        _run(client, f"INSERT INTO migrations SELECT {number}, now()")


def _run(client: Client, statement: str) -> None:
    for pause_s in (*_RETRY_PAUSES_S, None):
        try:
            client.command(statement)
            return
        except DatabaseError as error:
            if error.name not in _RACES or pause_s is None:
                raise
            time.sleep(random.uniform(pause_s / 2, pause_s))
