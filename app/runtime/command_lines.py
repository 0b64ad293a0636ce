"""Spells the commands that we suggest, so that each reaches the folder, log and desk in use."""

import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from ..settings import Settings, place_flags

# A message suggests a command by putting it in backticks.
_SUGGESTED = re.compile(r"`hotstove ([a-z][^`\n]*)`")


def program() -> str:
    """Names the program as a shell finds it. `make demo` runs one that is not on the PATH."""
    called = Path(sys.argv[0])
    by_path = called.name == "hotstove" and not shutil.which("hotstove")
    return shlex.quote(str(called.absolute())) if by_path else "hotstove"


def spelled_flags(flags: Mapping[str, str]) -> list[str]:
    return [
        f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
        for flag, value in flags.items()
    ]


def command_line(words: str, flags: Mapping[str, str]) -> str:
    """Adds the flags that the words do not hold already."""
    said = words.split()
    lacking = {flag: value for flag, value in flags.items() if flag not in said}
    return " ".join([program(), words, *spelled_flags(lacking)])


def completed(message: str, flags: Mapping[str, str]) -> str:
    """Adds the flags to each command that a message suggests."""
    return _SUGGESTED.sub(lambda found: f"`{command_line(found[1], flags)}`", message)


def for_desk(message: str, settings: Settings, desk: str) -> str:
    """Completes a server's message, whose reader stands in another terminal."""
    return completed(message, place_flags(settings) | {"--desk": desk})
