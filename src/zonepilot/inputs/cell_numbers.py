"""A column's cells as numbers: either decimal mark, grouped thousands, and a unit after each."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from zonepilot.core.arrays import Bools, Floats, Ints
from zonepilot.core.errors import InputError
from zonepilot.core.text import one_line
from zonepilot.inputs.column_units import unit_named
from zonepilot.inputs.settings import TableSettings

_MISSING = {
    *("", "nan", "na", "n/a", "null", "none", "no data", "unavailable", "unknown"),
    *("#n/a", "#div/0!", "#value!", "-", "--", "\u2013", "\u2014", "?", "???"),
}
_SWITCH = {"on": 1.0, "true": 1.0, "active": 1.0, "off": 0.0, "false": 0.0, "inactive": 0.0}
_CELL = re.compile(r"([-+]?)\s*([\d.,](?:[\d.,]|[\s'\u2019](?=\d{3}))*)([eE][-+]?\d+)?\s*([^\d\s].*)?")
_FORMS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other}\s'\u2019]\d{{3}})+)(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


class Numbers(NamedTuple):
    """NaN where there is no reading. `blank` cells say nothing; the others say that it is missing."""

    values: Floats
    blank: Bools
    unit: str | None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that some cell must have, where no cell must have the other."""
    fitting = {
        "".join(mark for mark, form in _FORMS.items() if form.fullmatch(match[2]))
        for cell in cells
        if (match := _CELL.fullmatch(_plain(cell))) and (not match[4] or unit_named(match[4]))
    }
    needed = fitting & set(_FORMS)
    return needed.pop() if len(needed) == 1 else None


def parse_numbers(cells: Any, lines: Ints, where: str, mark: str | None, settings: TableSettings) -> Numbers:
    """`mark` is the file's as a whole, if it has shown one."""
    blank: Bools = cells == ""
    if mark != ",":
        with suppress(ValueError):
            values = np.where(blank, "nan", cells).astype(float)
            return Numbers(np.where(np.isfinite(values), values, np.nan), blank, None)
    codes, distinct = pd.factorize(cells)
    mark = settings.decimal or decimal_mark(distinct) or mark
    values, units = np.empty(len(distinct)), set()
    for code, cell in enumerate(distinct):
        try:
            values[code], unit = _number(_plain(cell), mark, settings)
            units |= {unit} if unit else set()
            if len(units) > 1:
                raise ValueError(
                    f"is in another unit than the cells above it: the column has "
                    f"{' and '.join(sorted(units))}."
                )
        except ValueError as error:
            raise InputError(
                f"{where}, line {lines[(codes == code).argmax()]}: {one_line(cell, 40)!r} {error}"
            ) from None
    return Numbers(values[codes], blank, units.pop() if units else None)


def _plain(cell: str) -> str:
    return normalize("NFKC", cell).strip().removeprefix("'").replace("\u2212", "-")


def _number(text: str, mark: str | None, settings: TableSettings) -> tuple[float, str | None]:
    if (word := text.casefold()) in _MISSING or word in _SWITCH:
        return _SWITCH.get(word, np.nan), "fraction" if word in _SWITCH else None
    match = _CELL.fullmatch(text)
    fitting = [each for each, form in _FORMS.items() if match and form.fullmatch(match[2])]
    if not match or not fitting or not match[2].strip(".,") or (match[4] and not unit_named(match[4])):
        raise ValueError("is not a number. Correct it, or leave the cell empty.")
    if len(fitting) > 1 and mark is None and "," in match[2]:
        raise ValueError(
            f"may have a decimal comma or grouped thousands. Add {settings.flag('decimal')}, or ."
        )
    own = mark if mark in fitting else fitting[0]
    digits = re.sub(rf"[^\d{own}]", "", match[2]).replace(",", ".")
    return float(f"{match[1]}{digits}{match[3] or ''}"), unit_named(match[4] or "")
