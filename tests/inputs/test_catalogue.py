import pytest

from zonepilot.core.errors import InputError
from zonepilot.inputs import catalogue
from zonepilot.inputs.energyplus_report import read_zones

COLUMNS = {
    "Exterior Window Area {m2}": "3.5",
    "Zone Name": "R&amp;D",
    "Centroid Z-Coordinate {m}": "1.5",
    **{f"Minimum {axis} {{m}}": "1" for axis in "XYZ"},
    **{f"Maximum {axis} {{m}}": "  4.00" for axis in "XYZ"},
    "Floor Area {m2}": "9",
    "Exterior Net Wall Area {m2}": "20",
}


def report(columns):
    rows = [
        "".join(f'<td align="right">{cell}</td>\n' for cell in row) for row in (columns, columns.values())
    ]
    return f"<b>Zone Information</b><br><table><tr>{rows[0]}</tr><tr>{rows[1]}</tr></table><table><tr><td>x"


def test_everything_is_built_in():
    assert [len(catalogue.building_names()), len(catalogue.climate_names()), len(catalogue.city_names())] == [
        16,
        16,
        19,
    ]


@pytest.mark.parametrize("climate", catalogue.climate_names())
def test_each_climate_has_a_whole_year_and_its_own_city(climate):
    city = catalogue.own_city(climate)
    year = catalogue.weather_year(climate, city)
    assert year.outdoor_temp_c.shape == year.ghi_w_m2.shape == (8760,)
    assert -50 < year.outdoor_temp_c.min() < year.outdoor_temp_c.max() < 50
    assert city.replace("SanDiego", "SanDeigo") in catalogue._climate(climate)["file"].replace(".", "")


def test_a_report_is_read_by_column_name():
    (zone,) = read_zones(report(COLUMNS), "a.htm")
    assert (zone.name, zone.window_m2, zone.plan_m2, zone.height_m) == ("R&D", 3.5, 9, 3)


def test_a_missing_column_or_table_is_named():
    with pytest.raises(InputError, match="Floor Area"):
        read_zones(report({key: value for key, value in COLUMNS.items() if "Floor" not in key}), "a.htm")
    with pytest.raises(InputError, match="no Zone Information table"):
        read_zones("<html></html>", "a.htm")
