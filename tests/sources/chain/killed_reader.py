"""Follows a chain, and is killed after its second fill is durable but before the cursor is."""

import json
import os
import signal
import sys

from hotstove.streams.kafka import KafkaLog
from hotstove.streams.kafka_config import KafkaConfig
from hotstove.streams.sqlite import SqliteLog
from support.evm import following

url, since, place = sys.argv[1:]
fills = 0


def die_before_the_cursor(facts):
    global fills
    if fills >= 2 and facts[0].kind == "chain_cursor":
        os.kill(os.getpid(), signal.SIGKILL)
    fills += sum(fact.kind == "fill" for fact in facts)


log = KafkaLog(KafkaConfig(**json.loads(place))) if place.startswith("{") else SqliteLog(place)
with log, following(url, log, int(since), before_write=die_before_the_cursor) as catch_up:
    catch_up()
