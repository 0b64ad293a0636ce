import json
import os
import time

import pytest

from hotstove.schemas.clock import now
from hotstove.schemas.errors import Unavailable
from hotstove.schemas.knowledge import Observation
from hotstove.sources.feeds.wallet import read_wallets, without_secrets

SECRETS = ["0x" + "a1" * 20, "9Z" * 22, "bc1q" + "x7" * 19, "f0" * 32, str([17] * 64)]


def read(tmp_path, report, age_hours=0):
    path = tmp_path / "wallet.json"
    path.write_text(json.dumps(report))
    os.utime(path, (0, time.time() - age_hours * 3600))
    return read_wallets(path, now(), 24)


def test_only_the_balance_gas_and_chain_of_a_report_are_kept(tmp_path):
    report = {"agent": "bot", "balance": "250.5", "gas": 0.1, "chain": "base"}
    (wallet,) = read(tmp_path, {**report, "address": SECRETS[0], "seed": "twelve words"}, 4)
    assert (wallet.key, wallet.values) == ("bot", {"balance": 250.5, "gas": 0.1})
    assert wallet.text == "Wallet of bot on base: balance 250.5, gas 0.1."
    assert wallet.ttl_hours == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize(
    ("report", "age_hours"),
    [
        ({"agent": "bot", "balance": 1}, 25),
        ({"agent": "bot"}, 0),
        ({"agent": "bot", "balance": SECRETS[0]}, 0),
        ({"agent": SECRETS[0], "balance": 1}, 0),
        (SECRETS[0], 0),
    ],
)
def test_a_stale_or_malformed_report_is_refused_without_being_quoted(tmp_path, report, age_hours):
    with pytest.raises(Unavailable) as raised:
        read(tmp_path, report, age_hours)
    assert SECRETS[0] not in str(raised.value)


@pytest.mark.parametrize("secret", SECRETS)
def test_addresses_and_keys_are_removed_from_wallet_observations(secret):
    said = {"text": f"Holds 1,250.5 USDC at {secret}.", "tags": ["solana", secret[:128]]}
    wallet = without_secrets(Observation(time=0, source="wallet", key="bot", **said))
    assert wallet.text in ("Holds 1,250.5 USDC at [removed].", "Holds 1,250.5 USDC at [[removed]].")
    assert wallet.tags == ["solana"]
    news = Observation(time=0, source="news_feed", key="launch", **said)
    assert without_secrets(news) == news
