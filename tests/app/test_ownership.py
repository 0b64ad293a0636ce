"""Two `Ownership`s in one process stand for two processes: the lock and the socket are real."""

from contextlib import closing

import pytest

from hotstove.app.runtime.ownership import Ownership
from hotstove.schemas.errors import BadInput


def party(data, name):
    def answer(request):
        if request == "nonsense":
            raise BadInput("that is nonsense")
        return name

    return closing(Ownership(data, "store", answer, release=lambda: None))


def test_the_first_answers_for_all_until_it_ends(tmp_path):
    data = tmp_path / ("a folder with a name too long for the path of a socket " * 3)
    with party(data, "second") as second:
        with party(data, "first") as first:
            assert [first.ask("who"), second.ask("who")] == ["first", "first"]
        assert second.ask("who") == "second"


def test_the_owners_refusal_reaches_whoever_asked(tmp_path):
    with party(tmp_path, "first") as first, party(tmp_path, "second") as second:
        assert first.claim()
        with pytest.raises(BadInput, match="that is nonsense"):
            second.ask("nonsense")


def test_no_other_user_can_reach_the_endpoint(tmp_path):
    (tmp_path / "run").mkdir(mode=0o755)
    with party(tmp_path, "first") as first:
        first.claim()
        assert (tmp_path / "run" / "store.sock").parent.stat().st_mode & 0o077 == 0
