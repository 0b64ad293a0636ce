import pytest

from hotstove.advisor.budget import DailyBudget
from hotstove.advisor.consultation import Consultation
from hotstove.advisor.digest import distil, notes_to_digest
from hotstove.advisor.failures import Failure
from hotstove.schemas.policy import Policy
from hotstove.schemas.times import HOUR
from support.model_server import ModelServer, says
from support.reviews import NOON, chunk, endpoint_of

POLICY = Policy()
NEWS = chunk("news_feed", "Rates held", NOON - HOUR, tags=["BTC", "ETH"])


def digest(reply):
    with (
        ModelServer(reply) as server,
        endpoint_of(server, llm_input_price=1, llm_output_price=2) as endpoint,
    ):
        consultation = Consultation(endpoint, DailyBudget(), POLICY.advisor)
        return distil(notes_to_digest([NEWS], NOON, POLICY), consultation, POLICY)


def test_up_to_three_facts_are_kept_at_confidence_70():
    facts = digest(says({"facts": ["btc is calm.", "btc is calm.", " ", "Two", "Three", "Four"]}))
    assert [(fact.text, fact.tags) for fact in facts] == [
        ("btc is calm.", ["BTC"]),
        ("Two", []),
        ("Three", []),
    ]
    assert {(fact.source, fact.confidence, fact.time) for fact in facts} == {("digest", 70, NOON)}
    assert len({fact.key for fact in facts}) == 3
    assert [fact.values for fact in facts] == [{"cost_usd": 0.0012}, {}, {}]


@pytest.mark.parametrize("reply", [{"facts": []}, {"facts": "calm"}, {"facts": [1]}, "It is calm."])
def test_a_garbled_digest_writes_nothing(reply):
    with pytest.raises(Failure, match="unreadable_reply"):
        digest(says(reply))


def test_a_digest_is_due_after_an_hour_and_reads_only_what_is_new_and_shared():
    earlier = [chunk("digest", "Calm"), chunk("seed", "Be careful", NOON + 1), NEWS]
    earlier.append(chunk("wallet", "Rich", NOON + 1).model_copy(update={"agent": "bob"}))
    fresh = chunk("macro_feed", "Risk-off", NOON + 1)
    assert notes_to_digest([*earlier, fresh], NOON + HOUR - 1, POLICY) is None
    assert notes_to_digest([*earlier, fresh], NOON + HOUR, POLICY).chunks == [fresh]
    assert notes_to_digest(earlier, NOON + HOUR, POLICY) is None


def test_a_new_desk_waits_an_hour_for_its_first_digest():
    assert notes_to_digest([NEWS], NOON - 1, POLICY) is None


def test_a_flood_of_headlines_crowds_out_no_other_source():
    flood = [chunk("news_feed", f"{n} " + "word " * 50, NOON + n) for n in range(1, 500)]
    macro = chunk("macro_feed", "Risk-off")
    assert notes_to_digest([macro, *flood], NOON + HOUR, POLICY).chunks == [*flood[:-11:-1], macro]
