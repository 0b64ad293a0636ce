"""Stores the accounts that the fold has valued, so that SQL needs no second set of rules."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clickhouse_connect.driver import Client


def progress(client: "Client") -> dict[str, int]:
    found = client.query("SELECT desk, max(position) FROM stored_accounts GROUP BY desk")
    return {row[0]: row[1] for row in found.result_rows}


def write(client: "Client", head: Mapping[str, Any], accounts: list[dict[str, Any]]) -> None:
    """Each account is as `state --json` spells it, and `head` has the desk, position and time."""
    lines = (json.dumps({**head, **account}) for account in [{"agent": ""}, *accounts])
    client.raw_insert(
        "stored_accounts",
        insert_block="\n".join(lines).encode(),
        fmt="JSONEachRow",
        settings={"date_time_input_format": "best_effort"},
    )
