"""The manual's shell examples run, and its links lead somewhere.

A page's `sh` blocks run in order, in an empty folder. An example that needs more than that, such as
the network or the reader's own files, is a `console` block, with `$` before each command.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support.cli import DEADLINE_S

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
_LINK = re.compile(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)")
_HEADING = re.compile(r"^#+ (.+)$", re.MULTILINE)


def blocks(page):
    return _BLOCK.findall(page.read_text("utf-8"))


def script(page):
    return "".join(code for language, code in blocks(page) if language == "sh")


def prose(page):
    return _BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    titles = _HEADING.findall(prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", list(filter(script, PAGES)), ids=lambda page: page.name)
def test_the_shell_examples_run(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with subprocess.Popen(
        ["bash", "-euxo", "pipefail", "-c", script(page)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            printed, _ = shell.communicate(timeout=DEADLINE_S)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert shell.returncode == 0 and "Traceback" not in printed, printed[-4000:]


def test_no_shell_example_goes_unrun_by_a_slip():
    slips = [
        (page.name, code)
        for page in PAGES
        for language, code in blocks(page)
        if language in ("", "bash", "shell") or (language == "console" and code[:2] != "$ ")
    ]
    assert slips == []


def test_relative_links_resolve():
    broken = []
    for page in PAGES:
        for file, anchor in _LINK.findall(prose(page)):
            target = page.parent / (file or page.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
