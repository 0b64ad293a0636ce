import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from hotstove.schemas.policy import Policy
from hotstove.schemas.times import HOUR
from hotstove.sinks.qdrant import ranking
from hotstove.sinks.qdrant.store import open_knowledge
from support.chunks import NOW, chunk
from support.full_scan import full_scan

moments = st.sampled_from([NOW + offset for offset in (-7 * HOUR, -HOUR, -1, 0, 1, HOUR)])
texts = st.lists(st.sampled_from(["btc", "miners", "rates", "fear", "base"]), max_size=6).map(
    " ".join
)
chunks = st.builds(
    chunk,
    st.sampled_from("abcdefghijkl"),
    texts,
    source=st.sampled_from(["news", "seed"]),
    action=st.sampled_from(["write", "write", "write", "expire"]),
    category=st.sampled_from([None, "regime", "Pattern"]),
    tags=st.lists(st.sampled_from(["wbtc", "BTC", "usdt", "Base"]), max_size=2),
    confidence=st.sampled_from([0, 50, 70]),
    pinned=st.sampled_from([False, False, False, True]),
    agent=st.sampled_from([None, None, "ann", "bob"]),
    known_at=moments,
    expires_at=st.none() | moments,
)
rounds = st.tuples(
    st.lists(chunks, min_size=4, max_size=15),
    moments,
    texts,
    st.integers(0, 400),
    st.integers(0, 2),
)


@given(history=st.lists(rounds, min_size=1, max_size=3))
@patch.object(ranking, "_FIRST_FETCH", 2)  # So that a few chunks take the path of many.
def test_a_brief_holds_only_live_chunks_and_ranks_like_a_full_scan(history):
    held, seq = {}, 0
    with tempfile.TemporaryDirectory() as folder, closing(open_knowledge(Path(folder))) as store:
        for batch, clock, text, max_chars, later in history:
            events = [c.model_copy(update={"seq": seq + n}) for n, c in enumerate(batch, 1)]
            seq += len(events)
            store.write(events)
            held |= {(event.source, event.key): event for event in events}
            policy = Policy().changed({"knowledge.brief_max_chars": max_chars})

            brief = store.brief(
                "d", "BTC/USDT", "base", clock, policy, text, seq - later, agent="ann"
            )

            assert len(brief.text) <= max_chars
            for served, _ in brief.chunks:
                assert served.known_at <= clock <= (served.expires_at or clock)
            known = [c for c in held.values() if c.action == "write" and c.seq <= seq - later]
            known = [c for c in known if c.agent != "bob"]
            assert list(brief.chunks) == full_scan(
                known, "BTC/USDT", "base", text, clock, max_chars
            )
