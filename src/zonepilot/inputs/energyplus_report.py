"""The Zone Information table of an EnergyPlus HTML report."""

from html.parser import HTMLParser

from zonepilot.core.errors import InputError
from zonepilot.physics.geometry import ZoneBox

_COLUMNS = {
    "centroid_z_m": "Centroid Z-Coordinate {m}",
    "min_x_m": "Minimum X {m}",
    "max_x_m": "Maximum X {m}",
    "min_y_m": "Minimum Y {m}",
    "max_y_m": "Maximum Y {m}",
    "min_z_m": "Minimum Z {m}",
    "max_z_m": "Maximum Z {m}",
    "floor_m2": "Floor Area {m2}",
    "net_wall_m2": "Exterior Net Wall Area {m2}",
    "window_m2": "Exterior Window Area {m2}",
}


def read_zones(html: str, source: str) -> list[ZoneBox]:
    """The zones in the table's order. `source` names the report in errors."""
    _, found, rest = html.partition("<b>Zone Information</b>")
    if not found:
        raise InputError(f"{source} has no Zone Information table.")
    table = _Table()
    table.feed(rest.partition("</table>")[0])
    header, *rows = [[cell.strip() for cell in row] for row in table.rows]
    for column in ("Zone Name", *_COLUMNS.values()):
        if column not in header:
            raise InputError(f"{source}: the Zone Information table has no column {column!r}.")
    records = [dict(zip(header, row, strict=True)) for row in rows]
    return [
        ZoneBox(name=record["Zone Name"], **{key: float(record[column]) for key, column in _COLUMNS.items()})
        for record in records
    ]


class _Table(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[str]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self.rows.append([])
        elif tag == "td":
            self.rows[-1].append("")

    def handle_data(self, data: str) -> None:
        if self.rows and self.rows[-1]:
            self.rows[-1][-1] += data
