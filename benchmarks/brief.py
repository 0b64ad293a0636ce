"""The knowledge brief over simulated chunks in Qdrant Edge, beside a full scan in Python.

Before each brief one chunk is written, as on a live desk. Exits 1 if a ranking differs.
"""

import argparse
import random
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter

from hotstove.schemas.knowledge import Knowledge
from hotstove.schemas.policy import Policy
from hotstove.schemas.times import HOUR
from hotstove.sinks.qdrant.store import open_knowledge

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.chunks import NOW, chunk
from support.full_scan import full_scan

TARGET_MS = 10
COMPARED = 5
POLICY = Policy()
WORDS = [f"word{rank}" for rank in range(5000)]
FREQUENCIES = [1 / rank for rank in range(20, len(WORDS) + 20)]  # Zipf's law, less stop words.
ASSETS = ["BTC", "ETH", "SOL", "BNB", "XRP", "ADA", "DOGE", "LINK", "DOT", "LTC"]


def words(rng: random.Random, count: int) -> str:
    return " ".join(rng.choices(WORDS, FREQUENCIES, k=count))


def simulated(rng: random.Random, seq: int, assets: list[str]) -> Knowledge:
    """Every other chunk is the lesson of a trade, and those all score much alike."""
    asset = rng.choice(assets)
    known_at = NOW - rng.randrange(48 * HOUR)
    if seq % 2:
        text = f"A buy of {asset}/USDT lost {rng.randrange(500) / 100}% on a dip below its EMA"
        fields = {"source": "trade_outcome", "agent": "ann", "confidence": 60, "tags": [asset]}
    else:
        text = f"{asset} {words(rng, rng.randint(6, 25))}"
        fields = {
            "category": rng.choice(["regime", "pattern", "scenario", None]),
            "confidence": rng.randint(30, 90),
            "tags": [asset, *rng.sample(["base", "solana", "usdt"], rng.randint(0, 1))],
            "expires_at": known_at + 48 * HOUR,
            "pinned": seq <= 6,
        }
    return chunk(f"k{seq}", text, seq=seq, known_at=known_at, **fields)


def measure(size: int, assets: list[str], rounds: int) -> bool:
    rng = random.Random(size)
    chunks = [simulated(rng, seq, assets) for seq in range(1, size + 1)]
    brief_ms, scan_ms, same = [], [], True
    with tempfile.TemporaryDirectory() as folder, closing(open_knowledge(Path(folder))) as store:
        store.write(chunks)
        for _ in range(rounds + 1):
            chunks.append(simulated(rng, len(chunks) + 1, assets))
            store.write(chunks[-1:])
            symbol, text = f"{rng.choice(assets)}/USDT", words(rng, 8)
            started = perf_counter()
            brief = store.brief("d", symbol, "base", NOW, POLICY, text, len(chunks), agent="ann")
            brief_ms.append(1000 * (perf_counter() - started))
            if len(scan_ms) < COMPARED:
                started = perf_counter()
                scanned = full_scan(chunks, symbol, "base", text, NOW, 1800)
                scan_ms.append(1000 * (perf_counter() - started))
                same &= list(brief.chunks) == scanned
    first, *warm = brief_ms
    print(
        f"{size:>7,} {len(assets):>7} {median(warm):>7.1f} {quantiles(warm, n=20)[-1]:>7.1f} "
        f"{first:>9.0f} {median(scan_ms):>8.0f}  {'same' if same else 'DIFFERENT'}"
    )
    return same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="20 briefs a row instead of 200")
    rounds = 20 if parser.parse_args().quick else 200
    print(f"Target: {TARGET_MS} ms at 10,000. With one asset, every chunk matches the question.")
    print(" chunks  assets  p50 ms  p95 ms  first ms  scan ms  ranking")
    rows = [(1000, ASSETS), (10_000, ASSETS), (10_000, ASSETS[:1])]
    agreed = [measure(size, assets, rounds) for size, assets in rows]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
