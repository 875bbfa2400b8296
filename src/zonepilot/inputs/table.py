"""A CSV file as people save it: any delimiter, with titles above the header and blank rows anywhere."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zonepilot.core.arrays import Ints
from zonepilot.core.errors import InputError
from zonepilot.core.files import read_text
from zonepilot.core.names import match_name
from zonepilot.core.text import one_line
from zonepilot.inputs.cell_numbers import Numbers, decimal_mark, parse_numbers
from zonepilot.inputs.column_units import split_unit, unit_named
from zonepilot.inputs.settings import TableSettings

MAX_TABLE_BYTES = 500_000_000
_SAMPLE_ROWS = 500
_DATE = re.compile(
    r"\b\d{1,4}([-/.]) ?\d\d?\1 ?\d{1,4}|\d\d?[-/. ]+[a-z]{3,9}[-/., ]+\d\d"
    r"|[a-z]{3}\.? \d\d?\w{0,2},? \d\d|^\d{8}[T :]\d",
    re.IGNORECASE,
)
_DATE_AS_NUMBER = re.compile(r"\d{5,13}(?:[.,]\d+)?")
_CLOCK = re.compile(r"\d\d?:\d\d(?::[\d.]+)?\s*(?:[ap]\.?m\.?)?", re.IGNORECASE)

Cells = np.ndarray[Any, np.dtype[np.object_]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """`columns` are the cells, as text, of all but the times. `lines` are the rows' lines in the file."""

    path: Path
    times: Cells
    columns: dict[str, Cells]
    lines: Ints
    mark: str | None
    settings: TableSettings

    def numbers(self, heading: str, rows: Ints | slice = slice(None)) -> Numbers:
        where = f"{self.path}, column {one_line(heading, 60)!r}"
        return parse_numbers(self.columns[heading][rows], self.lines[rows], where, self.mark, self.settings)


def find_column(name: str, headings: list[str], kind: str = "column") -> str:
    """With or without its unit, whatever its case."""
    if name in headings:
        return name
    bare = Counter(split_unit(heading)[0] for heading in headings)
    names = {short: each for each in headings if bare[short := split_unit(each)[0]] == 1}
    names = {each: each for each in headings} | names
    return names[match_name(kind, name, names)]


def read_table(path: Path, settings: TableSettings) -> Table:
    text = read_text(path, MAX_TABLE_BYTES)
    sample = list(islice(io.StringIO(text[:5_000_000]), _SAMPLE_ROWS))
    layouts = [layout for delimiter in "\t;|," if (layout := _layout(sample, delimiter, settings))]
    if not layouts:
        raise InputError(
            f"{path} is no CSV table with a column of dates and times. Save it as CSV or, if its times are "
            f"plain numbers, add {settings.flag('dates')}unix or excel."
        )
    delimiter, first, at, headings = layouts[0]
    try:
        frame = pd.read_csv(
            io.StringIO(text.split("\n", first)[-1]),
            sep=delimiter,
            names=range(len(headings)),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        cause = re.sub(r"(line|row) (\d+)", lambda match: f"line {int(match[2]) + first}", str(error))
        raise InputError(f"{path}: {one_line(cause.rpartition('error:')[2])}.") from None
    cells = frame.to_numpy()
    if settings.time is not None:
        at = headings.index(find_column(settings.time, headings))
    kept = _data_rows(cells, at, headings[at])
    cells = cells[kept]
    times, others = cells[:, at], [i for i in range(len(headings)) if i != at]
    if ":" not in times[0] and (clocks := [i for i in others if _CLOCK.fullmatch(cells[0, i].strip())]):
        times = times + " " + cells[:, clocks[0]]
        others.remove(clocks[0])
    columns = {headings[i]: cells[:, i] for i in others if (cells[:, i] != "").any()}
    spread = cells[:: len(cells) // _SAMPLE_ROWS + 1, others]
    return Table(
        path=path,
        times=times,
        columns=columns,
        lines=kept + first + 1,
        mark=settings.decimal or decimal_mark(set(spread.flat)),
        settings=settings,
    )


def _layout(
    sample: list[str], delimiter: str, settings: TableSettings
) -> tuple[str, int, int, list[str]] | None:
    """The delimiter, the first row of data, the column of dates, and a heading for each column."""
    try:
        rows = [
            [
                cell.strip()
                for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            for line in sample
        ]
    except csv.Error:
        return None
    is_date = _DATE_AS_NUMBER.fullmatch if settings.dates in ("unix", "excel") else _DATE.search
    dated = {
        number: next(i for i, cell in enumerate(row) if is_date(cell))
        for number, row in enumerate(rows)
        if len(row) > 1 and any(map(is_date, row))
    }
    # A title may hold a date too, and a delimiter that is not the table's.
    if len(dated) < max(2, sum(bool(_DATE.search(line)) for line in sample) / 2):
        return None
    at = Counter(dated.values()).most_common(1)[0][0]
    timed = [number for number, column in dated.items() if column == at]
    letters = Counter(len(re.findall("[^\\W\\d]", rows[number][at])) for number in timed).most_common(1)[0][0]
    first = next(
        number
        for number in timed
        if len(re.findall("[^\\W\\d]", rows[number][at])) <= letters + 6 * bool(letters)
        and next((later for later in range(number + 1, len(rows)) if any(rows[later])), number) in timed
    )
    width = Counter(len(rows[number]) for number in timed).most_common(1)[0][0]
    above = [row for row in rows[:first] if any(row)]
    headings = _headings(above, width)
    for number in timed:
        if number >= first and any(rows[number][len(headings) :]):
            return delimiter, first, at, headings  # reading it then names the line
    extra = max(len(rows[number]) for number in timed) - len(headings)
    return delimiter, first, at, headings + [f"column {len(headings) + i + 1}" for i in range(extra)]


def _headings(above: list[list[str]], width: int) -> list[str]:
    """From the last row above the data, or the last two where the last holds units."""
    names = above[-1] if above and (len(above[-1]) > 1) else [""] * width
    if len(above) > 1 and len(above[-2]) >= len(names) > 1 and _is_units_row(names):
        pairs = zip_longest(above[-2], (cell.strip("[]()- ") for cell in names), fillvalue="")
        names = [f"{name} [{unit}]" if unit else name for name, unit in pairs]
    headings: list[str] = []
    for number, name in enumerate(names, 1):
        heading = " ".join(name.lstrip("#").split()) or f"column {number}"
        headings.append(f"{heading} {number}" if heading in headings else heading)
    return headings


def _is_units_row(cells: list[str]) -> bool:
    told = [cell for cell in cells[1:] if cell.strip("[]()- ")]
    return 2 * sum(unit_named(cell) is not None for cell in told) >= len(told)


def _data_rows(cells: Cells, at: int, heading: str) -> Ints:
    """Not blank rows, comments, a repeated header, or totals and remarks below the last time."""
    timed = np.array([any(map(str.isdigit, cell)) and not cell.startswith("#") for cell in cells[:, at]])
    last = len(cells) - 1
    while last > 0 and not (
        timed[last]
        and (_DATE.search(cells[last, at]) or _DATE_AS_NUMBER.fullmatch(cells[last, at].strip()))
        and any(cells[last, :at]) | any(cells[last, at + 1 :])
    ):
        last -= 1
    for row in np.flatnonzero(~timed[:last]):
        text = cells[row, at].strip()
        timed[row] = (
            text != heading and not cells[row, 0].startswith("#") and any(cell.strip() for cell in cells[row])
        )
    return np.flatnonzero(timed[: last + 1])
