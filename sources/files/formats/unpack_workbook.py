"""Writes a workbook's visible sheets as numbered files of text with tabs, and prints their names.

It runs as a script in a process of its own. calamine allocates a sheet's whole rectangle at once,
so two cells in far corners would abort the process that asked for them.
"""

import csv
import json
import resource
import sys
from contextlib import suppress
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return " ".join(str(cell).split())


def _unpack(folder: Path, memory_bytes: int, text_bytes: int) -> list[str]:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    with (folder / "workbook").open("rb") as stream:
        workbook = CalamineWorkbook.from_filelike(stream)
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    for number, name in enumerate(names):
        sheet = workbook.get_sheet_by_name(name)
        with (folder / str(number)).open("w", encoding="utf-8", newline="") as target:
            writer = csv.writer(target, delimiter="\t")
            for row in sheet.iter_rows() if sheet.height else ():
                text_bytes -= writer.writerow(map(_text, row))
                if text_bytes < 0:
                    raise MemoryError
    return names


if __name__ == "__main__":
    print(json.dumps(_unpack(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))))
