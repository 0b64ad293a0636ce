"""Sums up closed trades, and what the refused ones would have made, with hotstove's own reader."""

import argparse
from collections import defaultdict
from decimal import Decimal

from hotstove.schemas.corrections import Correction
from hotstove.schemas.trading import Outcome
from hotstove.streams.kafka import KafkaLog
from hotstove.streams.kafka_config import KafkaConfig
from hotstove.streams.reader import Reader


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kafka", help="bootstrap servers, like 127.0.0.1:9092")
    parser.add_argument("--prefix", default="hotstove", help="of the topics")
    given = parser.parse_args()

    outcomes: dict[tuple[str, int], Outcome] = {}
    with KafkaLog(KafkaConfig(bootstrap=given.kafka, prefix=given.prefix)) as log:
        # The reader drops duplicates and stops on a gap. Iterate it directly to follow for ever.
        for event in Reader(log).backlog():
            if isinstance(event, Outcome):
                outcomes[event.desk, event.seq] = event
            elif isinstance(event, Correction):
                for seq in event.withdrawn:
                    outcomes.pop((event.desk, seq), None)

    results: dict[tuple[str, str, str, str], list[Decimal]] = defaultdict(list)
    for trade in outcomes.values():
        book = "refused" if trade.shadow else "traded"
        results[trade.desk, trade.agent, book, trade.currency].append(trade.pnl)
    for (desk, agent, book, currency), pnls in sorted(results.items()):
        print(f"{desk}/{agent} {book} {len(pnls)}: {sum(pnls):+.2f} {currency}")


if __name__ == "__main__":
    main()
