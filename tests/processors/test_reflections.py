"""An agent's private reflections."""

import pytest
from pydantic import ValidationError

from hotstove.advisor.digest import notes_to_digest
from hotstove.app.runtime.pipeline import open_pipeline
from hotstove.app.settings import Settings
from hotstove.processors.knowledge.reflections import own_key, reflections_of
from hotstove.processors.views.desk import live_chunks
from support.desk import DAY, HOUR, Desk, only, restored


def reflect(desk, text, agent="ann", **fields):
    return desk.given("reflection", agent=agent, text=text, **fields)


def kept(desk, agent="ann"):
    return [chunk.text for chunk in reflections_of(restored(desk.fold).state, agent)]


def test_a_key_replaces_and_an_empty_text_forgets():
    desk = Desk()
    reflect(desk, "no\nweekends", key="days")
    reflect(desk, "size down")
    reflect(desk, "size down")
    assert kept(desk) == ["no weekends", "size down"]
    desk.wait(HOUR)
    reflect(desk, "no Sundays", key="days")
    reflect(desk, "it was written earlier", key="days", time=desk.now - 1)
    assert kept(desk) == ["size down", "no Sundays"]
    reflect(desk, "", key=own_key(reflections_of(desk.fold.state, "ann")[0]))
    assert kept(desk) == ["no Sundays"]
    [rejected] = only(reflect(desk, " ", key="unknown"), "rejected")
    assert "names no reflection" in rejected.message


def test_no_key_reaches_another_agents_reflection():
    desk = Desk()
    reflect(desk, "mine", "a/b", key="c")
    reflect(desk, "other", "a", key="b/c")
    reflect(desk, "third", "a%2Fb", key="c")
    desk.observe("reflection", "note", "the owner's, and public")
    assert [kept(desk, name) for name in ("a/b", "a", "a%2Fb")] == [["mine"], ["other"], ["third"]]


def test_they_are_bounded_in_size_number_and_time():
    desk = Desk(memory__reflections=3)
    with pytest.raises(ValidationError, match="at most 500 characters"):
        reflect(desk, "x" * 501)
    reflect(desk, "of bob", "bob")
    for number in range(4):
        reflect(desk, f"note {number}", ttl_hours=1 if number == 3 else None)
    assert (kept(desk), kept(desk, "bob")) == (["note 1", "note 2", "note 3"], ["of bob"])
    desk.wait(30 * DAY)
    assert kept(desk) == ["note 1", "note 2"]
    desk.wait(1)
    assert kept(desk) == []


def test_a_void_brings_back_the_one_that_was_replaced():
    desk = Desk()
    reflect(desk, "first", key="k")
    reflect(desk, "second", key="k", id="slip")
    events = desk.given("void", ids=["slip"], reason="a slip")
    assert kept(desk) == ["first"]
    assert {event.agent for event in only(events, "knowledge")} == {"ann"}


def test_no_digest_is_made_of_one():
    desk = Desk()
    reflect(desk, "my secret")
    desk.observe("news_feed", "n", "a headline")
    desk.wait(2 * HOUR)
    state = desk.fold.state
    notes = notes_to_digest(live_chunks(state), state.clock, state.policy)
    assert [chunk.text for chunk in notes.chunks] == ["a headline"]


def test_a_desk_without_knowledge_says_that_it_keeps_none():
    [rejected] = only(reflect(Desk(knowledge__enabled=False), "lost"), "rejected")
    assert "knowledge.enabled" in rejected.message


def test_one_outlasts_a_restart_on_kafka(tmp_path, kafka, topic_prefix):
    desk = Desk()
    reflect(desk, "first", key="k")
    reflect(desk, "second", key="k")
    settings = Settings(data=tmp_path, kafka=kafka, kafka_prefix=topic_prefix, kafka_partitions=1)
    with open_pipeline(settings) as pipeline:
        pipeline.submit("d", desk.facts)
    with open_pipeline(settings) as pipeline:
        pipeline.catch_up("d")
        with pipeline.desks.get("d") as view:
            assert [chunk.text for chunk in reflections_of(view.state, "ann")] == ["second"]
