"""Two `Ownership`s in one process stand for two processes: the lock and the socket are real."""

import threading
from contextlib import closing
from itertools import count

import pytest

from hotstove.app.runtime.cancellation import Cancelled, cancel_when, raise_if_cancelled
from hotstove.app.runtime.ownership import Ownership
from hotstove.schemas.errors import BadInput
from support.cli import DEADLINE_S


def party(data, target):
    return closing(Ownership(data, "store", target))


def refuse(target, what):
    raise BadInput(f"that is {what}")


def count_until_closed(ended):
    try:
        yield from count()
    finally:
        ended.set()


def work_until_cancelled(events):
    started, ended = events
    started.set()
    try:
        while not ended.wait(0.01):
            raise_if_cancelled()
    finally:
        ended.set()


def test_the_first_answers_for_all_until_it_ends(tmp_path):
    data = tmp_path / ("a folder with a name too long for the path of a socket " * 3)
    with party(data, "second") as second:
        with party(data, "first") as first:
            assert [first.call(str), second.call(str)] == ["first", "first"]
        assert second.call(str) == "second"


def test_the_owners_refusal_reaches_whoever_asked(tmp_path):
    with party(tmp_path, "first") as first, party(tmp_path, "second") as second:
        assert first.claim()
        with pytest.raises(BadInput, match="that is nonsense"):
            second.call(refuse, "nonsense")


def test_closing_a_stream_ends_it_in_the_owner(tmp_path):
    ended = threading.Event()
    with party(tmp_path, ended) as owner, party(tmp_path, None) as caller:
        assert owner.claim()
        with closing(caller.stream(count_until_closed)) as numbers:
            assert [next(numbers), next(numbers)] == [0, 1]
        assert ended.wait(DEADLINE_S)


def test_a_call_is_cancelled_with_its_caller(tmp_path):
    started, ended = threading.Event(), threading.Event()
    with party(tmp_path, (started, ended)) as owner, party(tmp_path, None) as caller:
        assert owner.claim()
        with cancel_when(started.is_set), pytest.raises(Cancelled):
            caller.call(work_until_cancelled)
        assert ended.wait(DEADLINE_S)


def test_no_other_user_can_reach_the_endpoint(tmp_path):
    (tmp_path / "run").mkdir(mode=0o755)
    with party(tmp_path, "first") as first:
        first.claim()
        assert (tmp_path / "run" / "store.sock").parent.stat().st_mode & 0o077 == 0
