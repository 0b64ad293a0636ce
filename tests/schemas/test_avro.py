"""The committed Avro files, and the codec."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from io import BytesIO

import fastavro
import pytest

from hotstove.schemas import avro, codec
from hotstove.schemas.agents import Memory, Turn
from hotstove.schemas.errors import BadInput
from hotstove.schemas.kinds import CURRENT_IDS, MODELS
from hotstove.schemas.rejections import Rejected
from hotstove.schemas.trading import Fill
from support.samples import every_derived, every_fact


def undocumented(schema):
    """A docstring may be reworded without a new schema id."""
    return json.loads(
        schema, object_hook=lambda node: {k: v for k, v in node.items() if k != "doc"}
    )


@pytest.mark.parametrize(("model", "schema_id"), CURRENT_IDS.items())
def test_the_file_is_what_the_model_generates(model, schema_id):
    generated = json.dumps(avro.generate(model))
    assert undocumented(avro.schema_text(schema_id)) == undocumented(generated), (
        "give the changed model a new id in kinds.py, and run python -m hotstove.schemas.avro"
    )


def unreadable_fields(older, model):
    """What stops a model from reading an older schema and keeping its digest."""
    current = undocumented(json.dumps(avro.generate(model)))["fields"]
    kept = len(older["fields"])
    changed = [old["name"] for old in older["fields"] if old not in current[:kept]]
    return changed + [new["name"] for new in current[kept:] if new.get("default", 0) is not None]


def test_every_older_schema_can_still_be_read():
    for schema_id, model in MODELS.items():
        assert unreadable_fields(undocumented(avro.schema_text(schema_id)), model) == []


def test_that_check_notices_a_breaking_change():
    class Optional(Turn):
        extra: str | None = None

    class Required(Turn):
        mood: int
        extra: str

    older = undocumented(avro.schema_text(CURRENT_IDS[Turn]))
    assert unreadable_fields(older, Optional) == []
    assert unreadable_fields(older, Required) == ["mood", "extra"]


@pytest.mark.parametrize("event", every_fact() + every_derived(), ids=lambda e: type(e).__name__)
def test_every_kind_survives_the_round_trip(event):
    payload = codec.encode(event)
    assert (codec.decode(payload), codec.kind_of(payload)) == (event, event.kind)
    for damaged in (payload[:-1], payload + b"\0", b"\1" + payload[1:], b""):
        with pytest.raises(codec.Undecodable):
            codec.decode(damaged)


FILL = Fill(time=1, agent="ann", symbol="BTCUSDT", side="buy", quantity="0.1", price=3)


def test_a_stock_reader_gets_times_and_decimals():
    payload = codec.encode(FILL)
    schema = json.loads(avro.schema_text(int.from_bytes(payload[1:5])))
    record = fastavro.schemaless_reader(BytesIO(payload[5:]), schema)
    assert (payload[0], record["quantity"]) == (0, Decimal("0.1"))
    assert record["time"] == datetime(1970, 1, 1, microsecond=1, tzinfo=UTC)


def test_facts_and_derived_events_are_not_taken_for_each_other():
    with pytest.raises(codec.Undecodable, match="no fact"):
        codec.decode_fact(codec.encode(every_derived()[0]))
    with pytest.raises(codec.Undecodable, match="no derived event"):
        codec.decode_derived(codec.encode(FILL))


def test_a_fact_may_take_256_kib():
    with pytest.raises(BadInput, match="256 KiB"):
        codec.encode(Turn(time=1, agent="ann", did="x" * 256 * 1024))


def test_the_digest_covers_content_but_not_places_desks_or_rejections():
    def digest(event):
        return codec.next_digest(codec.EMPTY_DIGEST, codec.encode(event))

    line = Memory(agent="ann", topic="turn", line="a", time=5, cause="c")
    moved = line.model_copy(update={"desk": "dé", "seq": 300, "position": 2**40, "fold_version": 2})
    assert digest(moved) == digest(line)
    assert codec.stamp_of(codec.encode(moved)) == (300, 2**40, 2)
    others = [line.model_copy(update=u) for u in ({"line": "b"}, {"time": 6}, {"cause": "d"})]
    assert len({digest(event) for event in [line, *others]}) == 4
    assert digest(Rejected(reason="future", fact_kind=None, message="m")) == codec.EMPTY_DIGEST
