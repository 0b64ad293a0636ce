"""Runs the `hotstove` command, and measures what it costs."""

import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter
from typing import NamedTuple


class Cost(NamedTuple):
    """The CPU time covers the command's children, and the memory is its largest process's."""

    wall_s: float
    cpu_s: float
    peak_mb: float
    output: bytes

    def __str__(self) -> str:
        return f"{self.wall_s:6.1f} s  {self.cpu_s:6.1f} CPU s  {self.peak_mb:4.0f} MB"


def cost_of(arguments: list[object], folder: Path | str, python: str = sys.executable) -> Cost:
    command = [python, "-m", "hotstove.app", *map(str, arguments)]
    env = {name: value for name, value in os.environ.items() if not name.startswith("HOTSTOVE_")}
    started = perf_counter()
    with (
        Path(folder, "stderr").open("w+") as errors,
        subprocess.Popen(
            command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=errors
        ) as process,
    ):
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(f"{arguments[0]} failed: {errors.read()[-2000:]}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, output)
