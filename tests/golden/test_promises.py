"""Data stored by a release opens whole, and programs written against it keep working.

If one of these fails, the change breaks a promise: mend the change, not the stored files.
"""

import json
import tarfile
from pathlib import Path

import pytest

from hotstove.schemas.kinds import DERIVED, FACTS
from support.cli import Cli
from support.golden import answers, surface
from support.server import serving

HERE = Path(__file__).parent
FORMATS = sorted(HERE.glob("format-*"))


def opened(folder, tmp_path):
    with tarfile.open(folder / "data.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Cli(tmp_path), json.loads((folder / "answers.json").read_text())


def within(found, expected):
    """What was found, less the keys that later versions have added."""
    if isinstance(expected, dict):
        return {key: within(found[key], value) for key, value in expected.items() if key in found}
    if isinstance(expected, list) and len(found) == len(expected):
        return [within(*pair) for pair in zip(found, expected, strict=True)]
    return found


def test_the_newest_format_touches_every_kind():
    counts = json.loads((FORMATS[-1] / "answers.json").read_text())["counts"]
    assert {row["kind"] for row in counts} == {*FACTS, *DERIVED}


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_folder_opens_verifies_and_goes_on(folder, tmp_path):
    cli, expected = opened(folder, tmp_path)
    assert within(answers(cli), expected) == expected
    assert cli.ingest([{"kind": "heartbeat", "time": "2024-02-01T00:00:00Z"}])["appended"] == 1
    later = cli.json("replay", "--verify")
    assert later["derived"] > expected["replay"]["derived"]


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_its_facts_give_the_same_digest_on_kafka(folder, tmp_path, kafka, topic_prefix):
    cli, expected = opened(folder, tmp_path)
    copy = Cli(tmp_path / "copy", kafka=kafka, kafka_prefix=topic_prefix, kafka_partitions=1)
    copy.run("ingest", "-", stdin=cli.run("export").stdout)
    assert copy.json("replay", "--verify")["digest"] == expected["replay"]["digest"]


def test_nothing_public_is_gone(tmp_path):
    promised = (HERE / "surface.txt").read_text().splitlines()
    with serving(tmp_path) as server:
        assert sorted(set(promised) - set(surface(server))) == []
