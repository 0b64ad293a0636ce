"""Turns a spreadsheet into one file of text for each of its sheets."""

import json
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp
from typing import IO

from ....schemas.errors import BadInput
from ..cells.headings import NAMES, plain_name

_MEMORY_BYTES = 512 * 1024 * 1024
_TIMEOUT_S = 120
_HEADER_ROWS = 50
_SCRIPT = Path(__file__).with_name("unpack_workbook.py")
_TIMES = ("time", "start", "end", "entry_time", "exit_time")
_MONEY = ("price", "close", "bid", "index", "entry_price", "trade_pnl")


def unpack_sheets(label: str, workbook: IO[bytes], scratch: Path, room: int) -> dict[str, Path]:
    """Gives the sheets that are visible and not empty, by name."""
    folder = Path(mkdtemp(dir=scratch))
    with (folder / "workbook").open("wb") as copy:
        shutil.copyfileobj(workbook, copy)
    command = [sys.executable, "-P", str(_SCRIPT), str(folder), str(_MEMORY_BYTES), str(room)]
    too_large = BadInput(
        f"{label}: a spreadsheet may take 512 MiB of memory and {_TIMEOUT_S} seconds to unpack, "
        "and this one needs more; clear any cells far from its table, or save the sheet as CSV"
    )
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise too_large from None
    if done.returncode < 0 or "MemoryError" in done.stderr:
        raise too_large
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].split(": ", 1)[-1][:100]
        raise BadInput(f"{label}: not a readable spreadsheet ({cause!r}); save its sheet as CSV")
    sheets = {name: folder / str(at) for at, name in enumerate(json.loads(done.stdout))}
    return {name: file for name, file in sheets.items() if file.stat().st_size}


def has_table(sheet: Path) -> bool:
    """Tells a sheet of data from a summary or notes: one row heads both a time and a price."""
    with sheet.open(encoding="utf-8") as text:
        rows = (line.split("\t") for line in islice(text, _HEADER_ROWS))
        headings = [set(map(plain_name, row)) for row in rows]
    return any(
        all(any(names.intersection(NAMES[role]) for role in roles) for roles in (_TIMES, _MONEY))
        for names in headings
    )
