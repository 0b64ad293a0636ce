import socket
from decimal import Decimal
from types import SimpleNamespace

import pytest

from hotstove.advisor.budget import DailyBudget
from hotstove.advisor.completions import Usage
from hotstove.advisor.failures import Failure
from hotstove.schemas.clock import now
from hotstove.schemas.decisions import ModelCharge
from hotstove.schemas.errors import Unavailable
from hotstove.schemas.times import DAY
from hotstove.sinks.qdrant.brief import Brief
from support.desk import Desk
from support.loopback import Response
from support.model_server import ModelServer, calls, decides, says
from support.reviews import PRICED, REVIEW, advisor_of, budget_of, endpoint_of, verdict_from


def test_an_endless_loop_ends_in_a_hold():
    with ModelServer(calls("get_price")) as server:
        verdict = verdict_from(server)
    assert (verdict.action, verdict.steps, len(server.requests)) == ("hold", 15, 15)
    assert verdict.failure.startswith("step_cap")


def test_a_call_that_could_pass_the_dollar_cap_is_not_made():
    with ModelServer(calls("get_price")) as server:
        verdict = verdict_from(server, caps={"max_cost_usd": "0.45"}, **PRICED)
    assert (verdict.action, verdict.cost_usd, len(server.requests)) == ("hold", Decimal("0.33"), 3)
    assert verdict.failure.startswith("cost_cap")


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 10, "completion_tokens": None}])
def test_a_reply_without_usage_is_charged_its_ceiling(usage):
    with ModelServer(says({"action": "buy", "confidence": 80}, usage=usage)) as server:
        verdict = verdict_from(server, **PRICED)
    assert verdict.action == "buy" and verdict.cost_usd > Decimal("0.14")


def test_a_reply_that_trickles_in_times_out_and_is_charged():
    with ModelServer(Response(b" " * 100_000, drip_s=0.05)) as server:
        verdict = verdict_from(server, caps={"max_time_s": 1}, **PRICED)
    assert (verdict.action, verdict.failure.partition(":")[0]) == ("error", "timeout")
    assert verdict.cost_usd > Decimal("0.14") * verdict.steps - Decimal("0.001")


def test_an_endpoint_that_is_down_costs_nothing():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        server = SimpleNamespace(url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        verdict = verdict_from(server, **PRICED)
    assert (verdict.action, verdict.cost_usd) == ("error", 0)
    assert verdict.failure.startswith("unreachable")


def test_the_daily_cap_spans_decisions():
    shared = {"desk": Desk(), "caps": {"daily_cost_usd": "0.35"}, **PRICED}
    with ModelServer() as server:
        verdicts = [verdict_from(server, **shared) for _ in range(3)]
    assert [verdict.action for verdict in verdicts] == ["buy", "buy", "hold"]
    assert verdicts[2].failure.startswith("daily_cap")


def charge(cost_usd, days_ago=0):
    return ModelCharge(time=0, answer="a", called_at=now() - days_ago * DAY, cost_usd=cost_usd)


def test_calls_in_flight_count_against_the_day_and_the_next_day_starts_afresh():
    budget, cap = budget_of(Desk()), Decimal(10)
    budget.reserve(charge(cap, days_ago=1), cap)
    budget.reserve(charge(cap), cap)
    with pytest.raises(Failure, match="daily_cap"):
        budget.reserve(charge("0.01"), cap)


def test_a_call_from_a_clock_that_ran_ahead_does_not_lift_the_cap():
    desk, cap = Desk(), Decimal(10)
    ahead = charge(1, days_ago=-30)
    desk.given(ahead.kind, **dict(ahead) | {"received": ahead.called_at})
    budget_of(desk).reserve(charge(cap), cap)
    with pytest.raises(Failure, match="daily_cap"):
        budget_of(desk).reserve(charge(1), cap)


@pytest.mark.parametrize(("status", "is_charged"), [(429, False), (503, False), (504, True)])
def test_a_call_that_a_gateway_gave_up_on_stays_charged(status, is_charged):
    with ModelServer(Response(b"", status)) as server:
        assert (verdict_from(server, **PRICED).cost_usd > Decimal("0.14")) == is_charged


def test_of_two_processes_that_take_the_last_dollars_at_once_the_later_gives_way():
    desk, cap = Desk(), Decimal(10)
    rivals = [charge(6)]

    def record(ours):
        while rivals:
            budget_of(desk).reserve(rivals.pop(), cap)
        desk.given(ours.kind, **dict(ours) | {"received": now()})

    with pytest.raises(Failure, match="daily_cap"):
        DailyBudget(lambda day: desk.fold.state.model_spend.get(day, 0), record).reserve(
            charge(7), cap
        )
    assert sum(desk.fold.state.model_spend.values()) == 6


def test_a_call_that_the_log_cannot_charge_is_not_made():
    def down(*_, **__):
        raise Unavailable("the disk is full")

    desk = Desk()
    with ModelServer() as server, endpoint_of(server, **PRICED) as endpoint:
        advisor = advisor_of(endpoint, desk)
        desk.given = down
        verdict = advisor.verdict(REVIEW, Brief)
    assert (verdict.failure.partition(":")[0], server.requests) == ("no_log", [])


@pytest.mark.parametrize(
    ("completion", "reasoning", "total", "written"),
    [
        (500, 400, 1500, 500),  # OpenAI counts reasoning as completion.
        (100, 400, 1500, 500),  # xAI counts it apart.
        (100, None, 1500, 500),  # Gemini has it only in the total.
        (100, 400, 1100, 500),
        (400, 100, None, 500),
    ],
)
def test_reasoning_is_paid_for_once_wherever_it_is_counted(completion, reasoning, total, written):
    details = reasoning and {"reasoning_tokens": reasoning}
    counts = {"prompt_tokens": 1000, "completion_tokens": completion, "total_tokens": total}
    usage = Usage.model_validate(counts | {"completion_tokens_details": details})
    assert usage.written_tokens == written


XAI_PRICES = {"llm_input_price": 0, "llm_output_price": 15}


def reasoning_for(tokens, reply):
    """xAI bills reasoning that is neither within its token limit nor among its completion."""
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100 + tokens}
    usage["completion_tokens_details"] = {"reasoning_tokens": tokens}
    return Response(reply.body | {"usage": usage})


@pytest.mark.parametrize(
    ("settings", "tokens", "made"),
    [
        ({"llm_model": "grok-4"}, 16_000, 1),
        ({"llm_reasoning_tokens": 10_000}, 10_000, 3),
        ({"llm_reasoning_tokens": 40_000}, 40_000, 0),
    ],
)
def test_reasoning_outside_the_limit_is_set_aside_before_a_call(settings, tokens, made):
    with ModelServer(reasoning_for(tokens, calls("get_price"))) as server:
        verdict = verdict_from(server, **XAI_PRICES, **settings)
    assert verdict.failure.startswith("cost_cap: the next call")
    assert verdict.cost_usd == Decimal(made * (tokens + 100) * 15) / 10**6 <= Decimal("0.5")


def test_an_overrun_that_nothing_foretold_allows_no_trade_and_is_not_risked_again():
    desk = Desk()
    with (
        ModelServer(reasoning_for(39_900, decides("buy"))) as server,
        endpoint_of(server, **XAI_PRICES) as endpoint,
    ):
        advisor = advisor_of(endpoint, desk)
        first, second = (advisor.verdict(REVIEW, Brief) for _ in range(2))
    assert (first.action, second.action, len(server.requests)) == ("hold", "hold", 1)
    assert "HOTSTOVE_LLM_REASONING_TOKENS" in first.failure
    assert sum(desk.fold.state.model_spend.values()) == first.cost_usd == Decimal("0.6")
