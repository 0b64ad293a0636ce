"""Data stored by a release opens whole, and programs written against it keep working.

If one of these fails, the change breaks a promise: mend the change, not the stored files.
"""

import json
import re
import tarfile
from pathlib import Path

import pytest

from support.cli import Cli
from support.golden import answers, surface

HERE = Path(__file__).parent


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


def without(answers, *keys):
    if not isinstance(answers, dict):
        return answers
    return {key: without(value, *keys) for key, value in answers.items() if key not in keys}


def close_the_bots_short(expected):
    """A `position` fact ends `bot`'s short. That is now an outcome, which loses the entry's fee."""
    bot, trade = expected["state"]["agents"]["bot"], "trade-fill-251ce2f899e2b04e"
    bot["outcomes"], bot["scorecard"]["streak"] = 2, -1
    bot["scars"].insert(0, {"kind": "worst_loss", "outcome": trade, "pnl": "-0.2"})
    counts = {row["kind"]: row for row in expected["counts"]}
    counts["outcome"]["events"] += 1
    counts["knowledge"]["events"] += 2
    expected["results"][0]["pnl"] = "49.45"

    # Its lesson enters the brief, and ages the others.
    brief = expected["brief"]
    lines, chunks = brief["text"].split("\n"), brief["chunks"]
    lines[4] = lines[4].replace("1 of 1 trades", "1 of 2 trades")
    lines.insert(9, "- [trade_outcome] bot's short on SIMGOLD/USD lost 0.2 USD (-0.01%).")
    brief["text"] = "\n".join(lines)
    scores = {3: 55.5, 4: 34.838889, 9: 20.56} | dict.fromkeys(range(10, 16), 19.32)
    for place, score in scores.items():
        chunks[place]["score"] = score
    chunks.insert(9, {"key": trade, "score": 22.0})


def round_the_money(expected):
    """Sentences give money to the cent, and an agent's record says what it has realized."""

    def rounded(text):
        return re.sub(r"\d+\.\d{3,}(?= USD)", lambda found: f"{float(found[0]) + 1e-9:.2f}", text)

    agents, brief = expected["state"]["agents"], expected["brief"]
    for scar in (scar for agent in agents.values() for scar in agent["scars"] if "text" in scar):
        scar["text"] = rounded(scar["text"])

    def with_money(record):
        realized = float(agents[record[1]]["realized_pnl"]["USD"])
        return f"{record[0]}, and realized {round(realized + 1e-9, 2)} USD"

    # The longer records leave room at the end of the brief for only one short line.
    text = re.sub(r"(\w+) has won \d+ of \d+ trades", with_money, rounded(brief["text"]))
    last = (
        "A lower price alone is no reason to add. Check that the reason for the entry still holds."
    )
    brief["text"] = "\n".join([*text.split("\n")[:16], f"- [seed] {last}"])
    brief["chunks"][16:] = [{"key": "falling_price", "score": 18.0}]


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """Format 1 after the documented step, and the answers that its own version gave."""
    cli, expected = opened(HERE / "format-1", tmp_path_factory.mktemp("format-1"))
    assert "replay --rebuild" in cli.run("query", "SELECT 1", exits=1).stderr
    cli.run("replay", "--rebuild")
    return cli, expected, answers(cli)


def test_format_1_keeps_its_facts_and_its_answers(upgraded):
    _, expected, found = upgraded
    assert found["replay"]["verified"]
    assert found["replay"]["facts"] == expected["replay"]["facts"]
    expected = without(expected, "replay", "digest")
    close_the_bots_short(expected)
    round_the_money(expected)
    assert within(found, expected) == expected


def test_format_1_gives_the_same_digest_on_kafka(upgraded, tmp_path, kafka, topic_prefix):
    cli = upgraded[0]
    copy = Cli(tmp_path, kafka=kafka, kafka_prefix=topic_prefix, kafka_partitions=1)
    copy.run("ingest", "-", stdin=cli.run("export").stdout)
    assert copy.json("replay", "--verify")["digest"] == cli.json("state")["digest"]


def test_format_1_goes_on(upgraded):
    cli, _, found = upgraded
    assert cli.ingest([{"kind": "heartbeat", "time": "2024-02-01T00:00:00Z"}])["appended"] == 1
    assert cli.json("replay", "--verify")["derived"] > found["replay"]["derived"]


def test_nothing_public_is_gone(server):
    promised = (HERE / "surface.txt").read_text().splitlines()
    assert sorted(set(promised) - set(surface(server))) == []
