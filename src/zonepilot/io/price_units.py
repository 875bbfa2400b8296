import re
from typing import NamedTuple

_UNIT = re.compile(r"([^\s\d/(\[,_]*)[\s_]?(?:/|per)[\s_]?([km])wh", re.IGNORECASE)
_HUNDREDTHS = {"c", "ct", "cts", "cent", "cents", "¢", "p", "pence", "øre", "öre", "rp", "c€"}


class PriceUnit(NamedTuple):
    """`in_one` is how many of it make one of its currency for a kWh: 100 for `ct/kWh`."""

    name: str
    in_one: float


def price_unit(text: str) -> PriceUnit | None:
    if not (found := _UNIT.search(text)):
        return None
    money, size = found[1].casefold(), found[2].casefold()
    return PriceUnit(found[0], (1000 if size == "m" else 1) * (100 if money in _HUNDREDTHS else 1))
