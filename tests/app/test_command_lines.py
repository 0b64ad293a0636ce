"""A command that we suggest reaches the folder, log and desk that are in use."""

import shlex
import sys

from hotstove.app.cli import terminal
from hotstove.app.cli.commands.serve import announce
from hotstove.app.runtime.command_lines import for_desk
from hotstove.app.settings import Settings


def test_a_note_passes_on_the_flags_but_no_secret(monkeypatch, capsys):
    given = ["--data", "my data", "--desk=a", "--kafka-password", "s3cret"]
    monkeypatch.setattr(sys, "argv", ["python", "state", *given])
    terminal.warn("run `hotstove replay --rebuild` or `hotstove tail --desk b`")
    assert capsys.readouterr().err == (
        "warning: run `hotstove replay --rebuild --data 'my data' --desk a` "
        "or `hotstove tail --desk b --data 'my data'`\n"
    )


def test_a_server_names_its_folder_and_log_however_it_was_given_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    settings = Settings(data="my data", kafka="127.0.0.1:1", kafka_password="s3cret")
    place = ["--data", str(tmp_path / "my data"), "--kafka", "127.0.0.1:1"]

    announce(settings, "127.0.0.1", 1, "token")
    printed = capsys.readouterr().err.partition("prints: ")[2]
    assert shlex.split(printed)[1:] == ["token", "owner", *place]
    suggested = for_desk("`hotstove init`", settings, "-a; b").strip("`")
    assert shlex.split(suggested)[1:] == ["init", *place, "--desk=-a; b"]
