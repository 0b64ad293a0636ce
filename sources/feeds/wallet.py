"""A bot reports its wallet in a file. No address or key is kept."""

import re
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from ...schemas import amounts, limits
from ...schemas.errors import Unavailable
from ...schemas.fields import Name, NotNegative
from ...schemas.jsonl import parse_json
from ...schemas.knowledge import Observation
from ...schemas.times import HOUR

# Addresses and keys in hex, base58, bech32 or base64, and keys written as a list of bytes.
_SECRET = re.compile(r"[A-Za-z0-9+/_-]*[A-Za-z0-9]{26}[A-Za-z0-9+/_=-]*|(?:\d{1,3}, ?){31,}\d{1,3}")


class _Report(BaseModel):
    """Every other field of a report is dropped unread."""

    agent: Name
    balance: NotNegative | None = None
    gas: NotNegative | None = None
    chain: Name | None = None


def without_secrets(observation: Observation) -> Observation:
    """Removes from a wallet observation whatever looks like an address or key."""
    if observation.source != "wallet":
        return observation
    values = observation.values
    return observation.model_copy(
        update={
            "text": _SECRET.sub("[removed]", observation.text),
            "tags": [tag for tag in observation.tags if not _SECRET.search(tag)],
            "values": {name: values[name] for name in values if not _SECRET.search(name)},
        }
    )


def read_wallets(path: Path, at: int, ttl_hours: float) -> list[Observation]:
    """Reads a file's reports. They age from its last change, so a dead bot's report expires."""
    try:
        age_hours = max(at - path.stat().st_mtime_ns // 1000, 0) / HOUR
        with path.open("rb") as file:
            given = parse_json(file.read(limits.LINE_BYTES))
        reports = TypeAdapter(list[_Report]).validate_python(
            given if isinstance(given, list) else [given]
        )
    except OSError as error:
        raise Unavailable(f"cannot read {path}: {error.strerror}") from None
    except ValueError:
        # The cause would quote the file, which may hold a key.
        raise Unavailable(
            f'{path} is not JSON like {{"agent": "bot", "balance": 250, "gas": 0.1}}'
        ) from None
    if age_hours >= ttl_hours:
        raise Unavailable(f"{path} has not changed for {age_hours:.0f} hours")
    return [_observation(report, at, ttl_hours - age_hours) for report in reports]


def _observation(report: _Report, at: int, ttl_hours: float) -> Observation:
    given = {"balance": report.balance, "gas": report.gas}
    held = {name: amount for name, amount in given.items() if amount is not None}
    if not held or _SECRET.search(report.agent):
        raise Unavailable("a wallet report needs a balance or gas, and a name that is no address")
    listed = ", ".join(f"{name} {amounts.plain(amount)}" for name, amount in held.items())
    observation = Observation(
        time=at,
        source="wallet",
        key=report.agent,
        text=f"Wallet of {report.agent}{f' on {report.chain}' if report.chain else ''}: {listed}.",
        tags=[report.chain] if report.chain else [],
        values={name: float(amount) for name, amount in held.items()},
        ttl_hours=ttl_hours,
    )
    return without_secrets(observation)
