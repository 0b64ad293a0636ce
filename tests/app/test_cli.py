import subprocess
import sys
from importlib import import_module

import pytest

from hotstove.app.cli import COMMANDS, terminal
from hotstove.infra.node import free_port
from support.cli import Cli


def test_help_lists_every_command_and_loads_no_heavy_library():
    script = "import sys; from hotstove.app.cli import main; main(); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True)
    words = set(done.stdout.split())
    assert words >= COMMANDS.keys()
    assert not words & {"pydantic", "numpy", "rich", "fastavro"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_its_module(name):
    module = import_module(f"hotstove.app.cli.commands.{name}")
    assert hasattr(module, "run") or hasattr(module, "app")


def test_a_misspelled_command_gets_a_hint(tmp_path):
    assert "did you mean state?" in Cli(tmp_path).run("stat", exits=2).stderr


def test_kafka_that_cannot_be_reached_exits_1_with_the_remedy(tmp_path):
    failed = Cli(tmp_path, kafka=f"127.0.0.1:{free_port()}").run("state", exits=1)
    assert "hotstove kafka up" in failed.stderr


def test_kafka_down_with_no_broker_says_so(tmp_path):
    assert Cli(tmp_path).json("kafka", "down") == {"stopped": False}


def test_control_characters_and_markup_stay_text(capsys):
    hostile = "[red]x[/red] :smile: \x1b[2J\r\u202e"
    terminal.say(hostile)
    terminal.print_table([hostile], [[hostile]])
    terminal.note(hostile)
    printed = "".join(capsys.readouterr())
    assert printed.count(r"[red]x[/red] :smile: \x1b[2J\r\u202e") == 4


def test_a_row_takes_one_line_and_wide_letters_keep_the_columns(capsys):
    terminal.print_table(["mood", "n"], [["日本語", 10], ["a\nb", 2]], right=["n"])
    assert capsys.readouterr().out.splitlines()[2:] == ["日本語  10", r"a\nb     2"]
