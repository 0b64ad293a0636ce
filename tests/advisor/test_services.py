"""Scripted servers answer as each service does, by its documentation or its users' reports."""

import time

import pytest

from hotstove.schemas.errors import BadInput
from hotstove.schemas.jsonl import to_line
from hotstove.sinks.qdrant.brief import Brief
from support.loopback import Response
from support.model_server import ModelServer, calls, decides, says
from support.reviews import PRICED, REVIEW, advisor_of, endpoint_of, verdict_from


def error(message, status=400, **more):
    return Response({"error": {"message": message, **more}}, status=status)


def gemini_error(message):
    body = [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]
    return Response(body, status=400)


SIGNATURE = {"google": {"thought_signature": "c2ln"}}
SIGNED_CALL = {"id": "c", "type": "function", "extra_content": SIGNATURE}
SIGNED_CALL["function"] = {"name": "get_price", "arguments": "{}"}


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": "Look first."},
        {"reasoning_content": ""},
        {"reasoning_details": [{"type": "reasoning.encrypted", "data": "c2ln", "id": None}]},
        {"extra_content": SIGNATURE},
    ],
    ids=["deepseek", "deepseek-empty", "openrouter", "gemini"],
)
@pytest.mark.parametrize(
    "asking", [{"content": None, "tool_calls": [SIGNED_CALL]}, {"content": '{"tool": "get_news"}'}]
)
def test_the_models_reasoning_is_replayed_as_it_came_and_nothing_else(fields, asking):
    def strict(request):
        if request["messages"][2] == {"role": "assistant", **asking, **fields}:
            return decides("buy")
        return error("The reasoning_content in the thinking mode must be passed back to the API.")

    with ModelServer(says(**asking, **fields, reasoning="Hm", annotations=[]), strict) as server:
        verdict = verdict_from(server)
    assert (verdict.action, len(server.requests)) == ("buy", 2)


@pytest.mark.parametrize(
    "refusals",
    [
        {"tools": gemini_error("Function calling is not enabled for models/gemma-3-27b-it")},
        {"tools": error("No endpoints found that support tool use.", 404)},
        {"tools": error("Failed to call a function.", code="tool_use_failed")},
        {
            "max_tokens": error("Use 'max_completion_tokens' instead.", param="max_tokens"),
            "tools": Response({"detail": "no"}, status=422),
            "response_format": error("This model does not support response format `json_schema`"),
        },
    ],
    ids=["gemini", "openrouter", "groq", "all"],
)
def test_a_request_that_is_turned_down_is_made_plainer_and_settings_spare_that(refusals, caplog):
    def picky(request):
        return next((no for name, no in refusals.items() if name in request), decides("buy"))

    with ModelServer(picky) as server:
        verdict = verdict_from(server, **PRICED)
        assert (verdict.action, verdict.steps, float(verdict.cost_usd)) == ("buy", 1, 0.11)
        assert len(server.requests) == len(refusals) + 1
        suggested = caplog.messages[0].partition("set ")[2].lower().replace("hotstove_", "")
        verdict_from(server, **PRICED, **dict(pair.split("=") for pair in suggested.split()))
    *_, plainer, as_set = server.requests
    assert plainer == as_set and len(server.requests) == len(refusals) + 2
    assert (plainer.get("max_tokens") or plainer["max_completion_tokens"]) == 110


def test_a_stray_400_changes_only_its_own_consultation():
    script = [error("tool call validation failed"), says({"tool": "get_price"}), decides("buy")]
    with ModelServer(*script) as server, endpoint_of(server) as endpoint:
        advisor = advisor_of(endpoint)
        assert [advisor.verdict(REVIEW, Brief).action for _ in range(2)] == ["buy", "buy"]
    assert ["tools" in request for request in server.requests] == [True, False, False, True]


@pytest.mark.parametrize(
    "reply",
    [
        gemini_error("THE CAUSE"),
        error("Provider returned error", 502, metadata={"raw": "THE CAUSE"}),
        error("Failed to call a function.", failed_generation="THE CAUSE"),
        error("Your input was flagged", 403, metadata={"reasons": ["THE CAUSE"]}),
        Response({"code": "Client specified an invalid argument", "error": "THE CAUSE"}, 400),
        Response({"error": {"code": 502, "message": "THE CAUSE"}}),
        Response({"choices": [{"message": {}, "finish_reason": "error", "error": "THE CAUSE"}]}),
    ],
)
def test_the_cause_of_an_error_is_kept_wherever_it_stands(reply):
    with ModelServer(reply) as server:
        verdict = verdict_from(server)
    assert verdict.action == "error" and verdict.failure.count("THE CAUSE") == 1


def busy(retry_after, status=429):
    return Response({"error": "slow down"}, status, headers=(("Retry-After", retry_after),))


def test_a_busy_endpoint_is_asked_again_when_it_says_and_at_no_cost():
    with ModelServer(busy("1"), busy("0", 503), decides("buy")) as server:
        started = time.monotonic()
        verdict = verdict_from(server, **PRICED)
        assert time.monotonic() - started >= 1
    assert (verdict.action, verdict.steps, float(verdict.cost_usd)) == ("buy", 1, 0.11)


@pytest.mark.parametrize(("retry_after", "made"), [("3600", 1), ("soon", 1), ("0", 4)])
def test_no_wait_outlasts_the_verdicts_time_or_repeats_for_ever(retry_after, made):
    with ModelServer(busy(retry_after)) as server:
        verdict = verdict_from(server, **PRICED)
    assert verdict.failure.startswith("http_error: HTTP 429")
    assert (len(server.requests), verdict.cost_usd) == (made, 0)


def test_nothing_that_is_meant_for_openai_is_sent(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
        monkeypatch.setenv(f"OPENAI_{name}", "X-Theirs: theirs")
    with ModelServer() as server:
        verdict_from(server)
    assert "theirs" not in str(server.seen[0].headers)
    assert "Authorization" not in server.seen[0].headers


def test_headers_of_ones_own_are_sent_to_the_endpoint_alone_and_never_recorded():
    headers = "OpenAI-Project: proj_0123456789\n\nX-Title: my desk"
    with ModelServer() as elsewhere:
        moved = Response({"for": "proj_0123456789"}, 307, headers=(("Location", elsewhere.url),))
        with ModelServer(moved) as server:
            verdict = verdict_from(server, llm_headers=headers, llm_url=f"{server.url}/?v=2")
    (seen,) = server.seen
    assert (seen.path, seen.query) == ("/v1/chat/completions", {"v": "2"})
    assert (seen.headers["OpenAI-Project"], seen.headers["X-Title"]) == (
        "proj_0123456789",
        "my desk",
    )
    assert elsewhere.seen == [] and "proj_" not in to_line(verdict)
    with pytest.raises(BadInput, match="HOTSTOVE_LLM_HEADERS, line 2"):
        endpoint_of(server, llm_headers="A: b\nsecret")


def test_a_verdict_may_come_as_the_call_that_is_offered():
    with ModelServer(calls("give_verdict", arguments='{"action":"buy","confidence":80}')) as server:
        verdict = verdict_from(server)
    assert (verdict.action, verdict.confidence, verdict.tools_used) == ("buy", 80, [])
    offered = server.requests[0]["tools"][-1]["function"]
    assert offered["name"] == "give_verdict" and "action" in offered["parameters"]["required"]


def test_a_model_on_loopback_is_reached_past_any_proxy(monkeypatch):
    with ModelServer() as server, ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert verdict_from(server).action == "buy"
    assert (len(server.requests), proxy.requests) == (1, [])
