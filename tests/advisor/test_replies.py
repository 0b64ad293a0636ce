import pytest

from hotstove.advisor.completions import Choice
from hotstove.advisor.failures import Failure
from hotstove.advisor.replies import ToolCall, read_reply

BUY = '{"action": "buy", "confidence": 85}'
HOLD = '{"action": "hold", "confidence": 85}'


def read(content, finish_reason="stop", **message):
    given = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return read_reply(Choice.model_validate(given))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("85", 85),
        ("0.85", 85),
        ('"85%"', 85),
        ('"0.85"', 85),
        ("0.7", 70),
        ("1", 1),
        ('"0.9%"', 0.9),
    ],
)
def test_confidence_is_read_as_a_percentage(written, meant):
    assert read(f'{{"action": " BUY", "confidence": {written}}}').answer.confidence == meant


@pytest.mark.parametrize(
    ("content", "thought"),
    [
        (f"```json\n{HOLD}\n```", ""),
        (f"On balance:\n{HOLD}", "On balance:"),
        (f"```json {HOLD} ```\nSo I hold.", "So I hold."),
        ([{"type": "thinking", "text": BUY}, {"type": "text", "text": HOLD}], ""),
        (f"<think>maybe {BUY}</think>{HOLD}", f"maybe {BUY}"),
        (f"maybe {BUY}</think>\n{HOLD}", f"maybe {BUY}"),
    ],
)
def test_the_answer_is_found_outside_the_thinking(content, thought):
    reply = read(content)
    assert (reply.answer.action, reply.thought) == ("hold", thought)


@pytest.mark.parametrize(
    "content",
    [
        '{"tool": "get_price", "args": {"symbol": "ETH"}}',
        '{"thought": "", "action": "get_price", "action_input": {"symbol": "ETH"}}',
        '<tool_call>{"name": "get_price", "arguments": {"symbol": "ETH"}}</tool_call>',
    ],
)
def test_a_tool_may_be_asked_for_in_the_forms_that_models_know(content):
    assert read(content).calls == [ToolCall("get_price", {"symbol": "ETH"})]


def test_remarks_need_not_be_text():
    remarks = '"invalidation": 59000, "bias": null, "risk_flags": [{"risk": "news"}]'
    answer = read(f"{BUY[:-1]}, {remarks}}}").answer
    assert (answer.invalidation, answer.bias) == ("59000", None)
    assert answer.risk_flags == ['{"risk": "news"}']


def test_thinking_may_arrive_in_a_field_of_its_own():
    assert read(HOLD, reasoning="hmm").thought == "hmm"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"<think>perhaps {BUY}", "think tag is never closed"),
        (f"```json\n{BUY}\n```\nor\n```json\n{HOLD}\n```", "several code fences"),
        (f"{BUY} {HOLD}", "not one JSON object"),
        (BUY[:-1], "truncated"),
        (f'{{"draft": {BUY}, "final": "ho', "not one JSON object"),
        (f'{BUY} No, wait: {{"action": "ho', "truncated"),
        ('{"action": "hold", "action": "buy", "confidence": 85}', "stands twice"),
        (f'[{BUY}, "or maybe', "inside other text"),
        (f"I will not answer {BUY}, since it is wrong.", "inside other text"),
        (f"```json\n{BUY}\n```\nOn second thought, HOLD.", "another action"),
        ("Buy, with confidence 99.", "no JSON object"),
        (None, "empty"),
        ('{"action": "approve", "confidence": 85}', "action"),
        ('{"action": "buy"}', "confidence"),
        *(
            (f'{{"action": "buy", "confidence": {bad}}}', "confidence")
            for bad in ("101", "-5", "true", '"high"', '"70-90"', "1e999", "null")
        ),
        ('{"action": "buy", "confidence": NaN}', "not a finite number"),
    ],
)
def test_a_garbled_reply_names_its_fault(content, cause):
    with pytest.raises(Failure, match=f"unreadable_reply: .*{cause}"):
        read(content)


def test_an_answer_that_was_cut_off_is_not_trusted():
    with pytest.raises(Failure, match="token limit"):
        read(BUY, finish_reason="length")
