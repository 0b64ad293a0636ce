"""The example bot against a real server that is killed and restarted."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.server import serving

BOT = Path(__file__).parents[2] / "examples" / "bot.py"


@pytest.mark.parametrize("log", ["embedded", "kafka"])
def test_three_losses_are_remembered_across_a_kill(log, request, tmp_path, topic_prefix):
    on_kafka = log == "kafka"
    settings = {"kafka": request.getfixturevalue("kafka")} if on_kafka else {}
    with serving(tmp_path, kafka_prefix=topic_prefix, **settings) as server:
        env = {"HOTSTOVE_URL": server.url, "HOTSTOVE_TOKEN": server.issue(agent="dip-buyer")}

        def run_bot():
            done = subprocess.run(
                [sys.executable, BOT], cwd=tmp_path, env=env, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            return [line.partition(": ")[2] for line in done.stdout.splitlines()]

        first = run_bot()
        server.kill()
        server.start()
        second = run_bot()

    refused = "refused: 3 of 3 similar trades lost"
    assert [line.startswith("bought") for line in first[:3]] == [True] * 3
    assert first[3:] == [refused] * 2
    assert second == [refused] * 5
