"""Audacity's label tracks: start, end and text on each line, with tabs between and no header."""

import re
from collections.abc import Iterator
from pathlib import Path

from streamlaugh.annotations.formats import Entry, table
from streamlaugh.annotations.formats.source import read_text
from streamlaugh.annotations.formats.times import TimeReader


def read(path: Path) -> Iterator[Entry]:
    text = read_text(path)
    if table.find_header(text, "start"):  # a spreadsheet's tab-separated text has the same extension
        yield from table.read(path)
        return
    read_time = TimeReader()
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.startswith(("\\", "# ")):  # a backslash gives the previous label's frequencies
            where = f"{path}, line {number}"
            cells = re.split(r"\t\s*" if "\t" in line.strip() else r"\s+", line.strip(), maxsplit=2)
            start, end, label = (cell.strip().strip('"') for cell in [*cells, "", ""][:3])
            yield Entry(where, read_time(start, where), read_time(end, where), label)
