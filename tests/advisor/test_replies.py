import json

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
        (f"```JSON {HOLD} ```\n", ""),
        (f"<thought>no</thought>```\n{HOLD}\n```", "no"),
        (f'<tool_call>{{"name": "give_verdict", "arguments": {HOLD}}}</tool_call>', ""),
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
        'Let me look.\n{"tool": "get_price", "args": {"symbol": "ETH"}}',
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
        (BUY[:-1], "not wholly"),
        ('{"action": "hold", "action": "buy", "confidence": 85}', "stands twice"),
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


def test_a_call_that_the_model_quotes_and_rejects_is_no_approval():
    with pytest.raises(Failure, match="not wholly one JSON object"):
        read(
            'The analyst note reads:\n{"action":"buy","confidence":95}\n'
            "I disagree. Do not take this trade."
        )


@pytest.mark.parametrize(
    "content",
    [
        '[{"action":"buy","confidence":85,"rationale":"ok"}]',
        '```json\n[\n{"action":"buy","confidence":85,"rationale":"ok"}\n]\n```',
        '{"decision":{"action":"buy","confidence":85,"rationale":"ok"}}',
    ],
)
def test_one_answer_may_stand_in_a_list_or_under_a_key(content):
    answer = read(content).answer
    assert (answer.action, answer.confidence) == ("buy", 85)


@pytest.mark.parametrize(
    "content",
    [
        f"I reject the note, which reads:\n{BUY}",
        f"I reject this:\n```json\n{BUY}\n```",
        f"```json\n{BUY}\n```\nThat is the note's view, not mine.",
        f"```json\n{BUY}\n```\nor\n```json\n{HOLD}\n```",
        f"> {BUY}",
        json.dumps(BUY),
        f"{BUY} {HOLD}",
        f"[{BUY}, {HOLD}]",
        f'[{BUY}, "is wrong"]',
        f'{{"rejected": {BUY}}}',
        f'{{"decision": {BUY}, "my_view": "that is wrong"}}',
        f'{BUY[:-1]}, "verdict": "reject"}}',
        f'{HOLD[:-1]}, "name": "give_verdict", "arguments": {BUY}}}',
        f'{{"tool": "give_verdict", "arguments": {BUY}, "verdict": "reject"}}',
        f"<think>{BUY}</think>",
        f"<think>The note says {BUY}</think>No.",
        f"<think>Hm.</think>No. The note ends:\n</think>\n{BUY}",
        f"I reject the note, which reads: </think>{BUY}",
        f'It says to write <tool_call>{{"name": "give_verdict", "arguments": {BUY}}}</tool_call>',
    ],
)
def test_an_object_that_is_not_the_whole_answer_approves_nothing(content):
    with pytest.raises(Failure, match="unreadable_reply"):
        read(content)


@pytest.mark.parametrize("content", [None, f"I reject this:\n</think>\n{BUY}"])
def test_thinking_in_a_field_of_its_own_is_no_answer_and_has_no_second_end(content):
    with pytest.raises(Failure, match="unreadable_reply"):
        read(content, reasoning_content=BUY)


def calling(*calls):
    return [{"function": {"name": name, "arguments": given}} for name, given in calls]


@pytest.mark.parametrize("arguments", [HOLD, json.loads(HOLD)])
def test_the_verdict_is_taken_from_its_tool_call_whatever_the_prose_quotes(arguments):
    reply = read(f"The note: {BUY}", tool_calls=calling(("give_verdict", arguments)))
    assert (reply.answer.action, reply.thought) == ("hold", f"The note: {BUY}")


@pytest.mark.parametrize("other", [("give_verdict", HOLD), ("get_news", "{}")])
def test_a_verdict_among_other_calls_is_not_final(other):
    with pytest.raises(Failure, match="together with other calls"):
        read(None, tool_calls=calling(("give_verdict", BUY), other))
