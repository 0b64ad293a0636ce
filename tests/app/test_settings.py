from pathlib import Path

import pytest

from hotstove.app.cli.options import policy_changes
from hotstove.app.settings import Settings, load_settings, split_flags
from hotstove.schemas.errors import BadInput


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_flag_beats_a_variable_which_beats_the_file(monkeypatch):
    assert load_settings({}).desk == "default"
    Path("hotstove.toml").write_text('desk = "file"\nai_min_confidence = 1')
    assert (load_settings({}).desk, load_settings({}).ai_min_confidence) == ("file", 1)
    monkeypatch.setenv("HOTSTOVE_DESK", "variable")
    monkeypatch.setenv("AI_MIN_CONFIDENCE", "2")
    assert (load_settings({}).desk, load_settings({}).ai_min_confidence) == ("variable", 2)
    flagged = load_settings({"desk": "flag", "ai_min_confidence": "3"})
    assert (flagged.desk, flagged.ai_min_confidence) == ("flag", 3)


def test_an_empty_variable_is_unset_and_an_empty_flag_unsets_one(monkeypatch):
    monkeypatch.setenv("HOTSTOVE_DESK", "")
    monkeypatch.setenv("HOTSTOVE_KAFKA", "127.0.0.1:1")
    settings = load_settings({"kafka": ""})
    assert (settings.desk, settings.kafka) == ("default", None)


def test_the_file_may_have_a_byte_order_mark_any_spelling_and_empty_values(monkeypatch):
    text = 'KAFKA-PREFIX = "research"\ndesk = ""\nai_gate_buy = true\nai_gate_sell = true'
    Path("hotstove.toml").write_text(text, "utf-8-sig")
    monkeypatch.setenv("HOTSTOVE_AI_GATE_BUY", "false")
    monkeypatch.setenv("HOTSTOVE_AI_GATE_SELL", "false")
    settings = load_settings({"ai_gate_sell": ""})
    assert (settings.kafka_prefix, settings.desk) == ("research", "default")
    assert (settings.ai_gate_buy, settings.ai_gate_sell) == (False, None)


def test_flags_are_found_on_both_sides_of_the_command():
    line = "--desk a query --kafka-tls --data=b --ai-gate-buy false --json -- --desk"
    assert split_flags(line.split()) == (
        {"desk": "a", "kafka_tls": "true", "data": "b", "ai_gate_buy": "false"},
        ["query", "--json", "--", "--desk"],
    )


def test_a_flag_needs_its_value():
    with pytest.raises(BadInput, match="--desk needs a value"):
        split_flags(["state", "--desk", "--json"])


def test_only_the_variables_that_are_set_become_policy(monkeypatch):
    monkeypatch.setenv("KNOWLEDGE_ENABLED", "false")
    monkeypatch.setenv("AI_GATE_BUY", "1")
    values = load_settings({}).policy_values()
    assert values == {"knowledge.enabled": False, "advisor.gate_buy": True}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AI_GATE_BUY", "maybe"),
        ("AI_MIN_CONFIDENCE", "0.7"),
        ("KNOWLEDGE_DIGEST_SEC", "0"),
        ("HOTSTOVE_DESK", "x" * 129),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(BadInput, match=name):
        load_settings({})


@pytest.mark.parametrize(
    ("text", "message"), [("desk = ", "not valid TOML"), ('dsk = "a"', "did you mean desk")]
)
def test_a_bad_file_is_refused(text, message):
    Path("hotstove.toml").write_text(text)
    with pytest.raises(BadInput, match=message):
        load_settings({})


def test_secrets_are_not_shown():
    secret = ["token", "llm_key", "kafka_password", "clickhouse_url", "qdrant_url", "qdrant_key"]
    assert "hunter2" not in repr(load_settings(dict.fromkeys(secret, "hunter2")))


def test_the_manual_names_every_setting():
    pages = (Path(__file__).parents[2] / "docs").glob("*.md")
    manual = "".join(page.read_text() for page in pages).lower()
    assert [name for name in Settings.model_fields if name not in manual] == []


def test_assignments_keep_their_types():
    given = ["veto.losses=4", "veto.rule=evidence", "veto.enabled=false", "veto.similarity=0.9"]
    assert list(policy_changes(given).values()) == [4, "evidence", False, 0.9]


@pytest.mark.parametrize("assignment", ["veto.losses", "veto.loses=4", "veto.losses=many"])
def test_a_bad_assignment_is_refused(assignment):
    with pytest.raises(BadInput, match=r"veto\.losses"):
        policy_changes([assignment])
